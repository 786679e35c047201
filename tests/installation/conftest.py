def pytest_generate_tests(metafunc):
    """A wheel for each Python that --python names, and the git URL for the first."""
    pythons = metafunc.config.getoption("--python")
    cases = [(python, "wheel") for python in pythons] + [
        (python, "git_url") for python in pythons[:1]
    ]
    metafunc.parametrize(("python", "source"), cases)
