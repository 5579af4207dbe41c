"""What a vla-eval server declares of its policy, and how a profile can contradict that."""

from collections.abc import Iterator
from typing import Any

import msgspec

from planners.policies.profile import EnvironmentProfile, Profile

_SPACES = {
    "delta_xyz": "tool_delta",
    "absolute_xyz": None,
    "quaternion_xyzw": None,
    "rot6d_interleaved": None,
    "joint_delta_pos": None,
    "joint_positions": "joint_position",
    "joint_pos_abs": "joint_position",
    "joint_velocity": "joint_velocity",
}
"""The space that plays each format of action, or None if rtsim's arm has none."""

_CLOSING_ENDS = {
    "binary_close_positive": "high",
    "binary_close_01": "high",
    "binary_close_negative": "low",
}
_PICTURE, _UNSPECIFIED = "rgb_hwc_uint8", "raw"


class _Part(msgspec.Struct):
    dims: int
    """0 if it is no vector, or of any length."""
    format: str


class Declaration(msgspec.Struct):
    """A server's `hello`. Many declare little, or only that their actions are `raw`."""

    protocol_version: int
    action_spec: dict[str, _Part] = {}
    observation_spec: dict[str, _Part] = {}
    observation_params: dict[str, Any] = {}

    @property
    def state_size(self) -> int | None:
        """How many values it wants in the state, if it says."""
        state = self.observation_spec.get("state")
        return state.dims or None if state else None

    @property
    def turns_by_euler(self) -> bool:
        """Whether its actions give a rotation as Euler angles."""
        return any(part.format == "euler_xyz" for part in self.action_spec.values())

    def mismatches(self, profile: Profile | EnvironmentProfile) -> Iterator[str]:
        """Each way in which a profile contradicts it."""
        yield from self._of_inputs(profile)
        yield from self._of_actions(profile)

    def _of_inputs(self, profile: Profile | EnvironmentProfile) -> Iterator[str]:
        # A server that lacks a picture or a state fills in zeros, and says nothing.
        pictures = sum(part.format == _PICTURE for part in self.observation_spec.values())
        if self.observation_params.get("send_wrist_image"):
            pictures = max(pictures, 2)
        if len(profile.cameras) < pictures:
            yield f"it wants {pictures} cameras, and the profile has {len(profile.cameras)}"
        state = self.observation_spec.get("state")
        if not profile.state.sent_under:
            if state or self.observation_params.get("send_state"):
                yield "it wants a state, and the profile sends none"
        elif state and state.format != _UNSPECIFIED and isinstance(profile, Profile):
            joints_alone = profile.state.joints_key and not profile.state.pose
            if not (joints_alone and state.format == "joint_positions"):
                yield f"it wants the state as {state.format}, which the profile's is not"

    def _of_actions(self, profile: Profile | EnvironmentProfile) -> Iterator[str]:
        parts, width = self.action_spec.values(), profile.action.columns
        if isinstance(profile, Profile):
            width += 1
            closes = "high" if profile.gripper.closed > profile.gripper.open else "low"
            for part in parts:
                if _SPACES.get(part.format, space := profile.action.space) != space:
                    yield f"its actions are {part.format}, and the profile's are {space}"
        else:
            closes = profile.action.gripper_closes
        sizes = [part.dims for part in parts]
        if sizes and all(sizes) and sum(sizes) != width:
            yield f"its actions have {sum(sizes)} values, and the profile's have {width}"
        for part in parts:
            if _CLOSING_ENDS.get(part.format, closes) != closes:
                yield f"its gripper is {part.format}, and the profile's closing end is {closes}"
