import idna


def test_loads_its_dependency():
    assert idna.encode("example.org") == b"example.org"


def test_already_fails():
    assert idna.encode("a") == b"b"
