from rtsim.record.seals import own_entries, with_seal


def test_a_test_seals_with_a_key_that_is_not_the_users(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    info = with_seal(tmp_path, {}, {"settings": {}})
    assert own_entries(tmp_path, info) == ["settings"]
    assert not any(tmp_path.iterdir())
    assert any(tmp_path_factory.getbasetemp().glob("state*/rtsim/seal.key"))
