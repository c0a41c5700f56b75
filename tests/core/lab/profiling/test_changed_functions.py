"""Which functions a change to one line of a file touches."""

import difflib

import pytest

from perftriage.core.lab.profiling.changed_functions import DiffPlaces, with_all_context
from perftriage.core.model.commit import FileChange, FileDiff

CSHARP = """namespace Shop;
class Bag<T>
{
    public class Inner
    {
        public long Walk<U>(Dictionary<int, U> all) where U : struct
        {
            int Local(int n) => n + LOCAL;
            if (all.Count > 0
                && Has(CONDITION))
                return WALK;
        }
    }
    public long Walk(int n) => OUTER;
    public long Walk(int n, int m) => all.Sum(x => OVERLOAD);
    public static int Limit = FIELD;
    public long Total
    {
        get { return PROPERTY; }
    }
    public T this[int at] => INDEXER;
}
"""
METHODS = {
    "inner": "Shop.Bag`1+Inner[System.__Canon]::Walk(class Dictionary`2<int32,!!0>)",
    "local": "Shop.Bag`1+Inner[System.__Canon]::<Walk>g__Local|N_0(int32)",
    "one": "Shop.Bag`1[System.__Canon]::Walk(int32)",
    "two": "Shop.Bag`1[System.__Canon]::Walk(int32,int32)",
    "total": "Shop.Bag`1[System.__Canon]::get_Total()",
    "item": "Shop.Bag`1[System.__Canon]::get_Item(int32)",
}
PYTHON = """class Cart:
    def total(self):
        return CART

class Order:
    def total(self):
        return ORDER

if __name__ == "__main__":
            print(MAIN)
"""


def places(path, source, *words):
    changed = source
    for word in words:
        changed = changed.replace(word, "0")
    lines = difflib.unified_diff(source.split("\n"), changed.split("\n"), n=0, lineterm="")
    diff = FileDiff(FileChange(path), "\n".join(list(lines)[2:]))
    return DiffPlaces([with_all_context(diff, changed)])


@pytest.mark.parametrize(
    ("words", "touched"),
    [
        ("WALK", "inner"),
        ("CONDITION", "inner"),
        ("LOCAL", "local"),
        ("OUTER", "one"),
        ("OVERLOAD", "two"),
        ("FIELD", ""),
        ("WALK PROPERTY INDEXER", "inner total item"),
    ],
)
def test_a_method_is_told_from_its_namesakes(words, touched):
    found = places("Bag.cs", CSHARP, *words.split())
    assert [key for key, name in METHODS.items() if found.touches(name, "jit")] == touched.split()


def test_a_python_function_is_touched_only_in_its_own_file_and_class():
    found = places("src/shop/cart.py", PYTHON, "CART", "MAIN")
    assert found.touches("Cart.total", "shop/cart.py") and found.touches("total", "cart.py")
    assert not found.touches("Order.total", "shop/cart.py")
    assert not found.touches("Cart.total", "shop/old_cart.py")
