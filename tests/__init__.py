import sys

# Even under PYTHONDONTWRITEBYTECODE, or every process that a test starts compiles its imports anew.
# It is set here, since this is loaded before conftest.py and what that imports.
sys.dont_write_bytecode = False
