import numpy as np

from rtsim.record.poses import PoseSpool, read_poses


def test_poses_that_come_in_parts_are_read_back_whole(tmp_path):
    capsules, spool = np.random.default_rng(0).uniform(-90, 90, (9, 2, 7)), PoseSpool(tmp_path)
    for start, end in ((0, 1), (1, 1), (1, 5), (5, 9)):
        spool.append(list(range(10 * start, 10 * end, 10)), capsules[start:end])
    with (tmp_path / "poses.npz").open("wb") as file:
        spool.pack(file, 100, [("robot", "agent"), ("actor", "walker")])
    spool.close()
    poses = read_poses(tmp_path / "poses.npz")
    assert np.abs(poses.capsules - capsules).max() <= 0.0005
    assert poses.times_s.tolist() == [tenths / 10 for tenths in range(9)]
    assert (poses.roles, poses.names) == (("robot", "actor"), ("agent", "walker"))
    assert [path.name for path in tmp_path.iterdir()] == ["poses.npz"]
