pytest_plugins = ["tests.support.accounts"]
