"""JavaScript, TypeScript, Go, Rust and Java, through the one table of languages."""

import pytest

from lessonkit import Sandbox
from lessonkit.codemap.clues import frames
from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.pieces import outline
from lessonkit.codemap.ranking import rank
from lessonkit.codemap.roles import is_test
from lessonkit.codemap.splitting import split
from lessonkit.project.syntax import syntax_fault

FILES = {
    "cart.jsx": """import { round } from "./money";
const fs = require("fs");
export const TAX = 0.2, FREE = 50; // not about the class

// A cart.
@observed
export default class Cart {
  size = () => 1;
  static async total(items) {
    return round(items.length);
  }
}
export const Badge = () => <b>round {TAX}</b>;
Cart.prototype.empty = function () {};
module.exports = {
  load() {},
};
(function () {
  function hidden() {}
})();
""",
    "cart.ts": """import type { Item } from "./item";
export interface Priced {
  price: number;
}
export abstract class Cart<T> {
  private items: T[] = [];
  /** The sum. */
  @cached()
  total(): number {
    return round(<number>1);
  }
}
namespace Shop {
  export function open(): void {}
}
""",
    "badge.tsx": "export function Badge(p: Props) {\n  return <b>{round(p.n)}</b>;\n}\n",
    "cart.go": """package shop

import "fmt"

const (
	Tax = 2
	Free = 50
)

type Cart[T any] struct {
	items []T
}

// Total is the sum.
func (c *Cart[T]) Total() int {
	return round(len(c.items))
}
var Empty = fmt.Sprint("round")
""",
    "cart.rs": """use crate::money::round;
/// A cart.
#[derive(Debug)]
pub struct Cart<T>(Vec<T>);
impl<T> shop::Priced for Cart<T> {
    #[inline]
    fn total(&self) -> usize {
        dbg!(round(self.0.len()))
    }
}
mod inner {
    const TAX: u8 = 2;
}
""",
    "Cart.java": """package shop;
import java.util.List;
/** A cart. */
public class Cart
    implements Priced {
  static final int TAX = 2, FREE = 50;
  Cart() {}
  @Override
  public int total() {
    return Money.round(1);
  }
  enum Size {
    BIG;
    int litres() { return 1; }
  }
}
""",
}
OUTLINES = {
    "cart.jsx": "import 1-1, import 2-2, constant TAX FREE 3-3, class Cart 6-7, "
    "function Cart size 8-8, function Cart total 9-11, function Badge 13-13, "
    "function Cart empty 14-14, function load 16-16, function hidden 19-19",
    "cart.ts": "import 1-1, type Priced 2-4, class Cart 5-5, constant Cart items 6-6, "
    "function Cart total 8-11, function open 14-14",
    "badge.tsx": "function Badge 1-3",
    "cart.go": "lines 1-1, import 3-3, constant Tax Free 5-8, type Cart 10-12, "
    "function Cart Total 15-17, constant Empty 18-18",
    "cart.rs": "import 1-1, type Cart 3-4, class Cart 5-5, function Cart total 6-9, "
    "constant TAX 12-12",
    "Cart.java": "lines 1-1, import 2-2, class Cart 4-5, constant Cart TAX FREE 6-6, "
    "function Cart Cart 7-7, function Cart total 8-11, class Cart Size 12-12, "
    "constant Size BIG 13-13, function Size litres 14-14",
}


def described(path, text):
    found = outline(path, text)
    rows = [[p.kind, p.owner, *p.names, f"{p.start}-{p.end}"] for p in found]
    return ", ".join(" ".join(filter(None, row)) for row in rows)


@pytest.mark.parametrize("path", FILES)
def test_a_file_is_outlined_with_its_decorators(path):
    assert described(path, FILES[path]) == OUTLINES[path]
    assert described(path, FILES[path].replace("\n", "\r\n")) == OUTLINES[path]


def test_the_comment_above_a_definition_is_its_remark():
    remarks = [p.remark.strip() for path in FILES for p in outline(path, FILES[path]) if p.remark]
    assert remarks == [
        "// A cart.",
        "/** The sum. */",
        "// Total is the sum.",
        "/// A cart.",
        "/** A cart. */",
    ]


@pytest.mark.parametrize("path", FILES)
def test_a_file_that_is_cut_off_has_a_syntax_fault(path):
    assert syntax_fault(FILES[path], path) is None
    assert syntax_fault(FILES[path].rpartition("}")[0], path).startswith("line ")


def test_an_unknown_language_has_no_faults():
    assert syntax_fault("{{{", "notes.txt") is None


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.js", "async total(a) {\n  return a;\n}", "function total 1-3"),
        ("a.ts", "@cached()\nprivate total(): number {\n  return 1;\n}", "function total 1-4"),
        ("A.java", "public Cart(int a) {\n}", "function Cart 1-2"),
        ("a.rs", "    pub fn total(&self) {}", "function total 1-1"),
    ],
)
def test_a_method_is_found_without_its_class(path, text, expected):
    assert described(path, text) == expected


@pytest.fixture
def code(project):
    files = {f"src/{path}": text for path, text in FILES.items()}
    return CodeMap(Sandbox(project(files | {"src/old.js": "var round = require('m').round;\n"})))


def test_callers_are_found_in_code_and_not_in_imports_or_strings(code):
    found = [(piece.path[4:], piece.title, line) for piece, line in code.callers("round")]
    assert found == [
        ("Cart.java", "Cart.total", 10),
        ("badge.tsx", "Badge", 2),
        ("cart.go", "Cart.Total", 16),
        ("cart.jsx", "Cart.total", 10),
        ("cart.rs", "Cart.total", 8),
        ("cart.ts", "Cart.total", 10),
    ]


def test_each_name_of_a_declaration_is_defined(code):
    assert [piece.citation for piece in code.definitions("Free")] == ["src/cart.go:5-8"]
    assert code.definitions("round") == []


@pytest.mark.parametrize(
    ("trace", "first"),
    [
        (
            "    at Cart.total (/me/src/cart.jsx:10:5)\n    at Badge (/me/src/cart.jsx:13:1)",
            "jsx:9",
        ),
        ("    at async file:///C:/me/src/cart.ts:10:5\n    at src/badge.tsx:2:1", "ts:8"),
        ("me/shop.(*Cart[...]).Total(0xc0)\n\t/me/src/cart.go:99 +0x1ca", "go:15"),
        ("thread 'main' panicked at src/cart.rs:8:9:", "rs:6"),
        ("   3: shop::Cart<T>::total\n             at ./src/cart.rs:99:9", "rs:6"),
        ("\tat shop.Cart$Size.litres(Cart.java:14)\n\tat shop.Cart.total(Cart.java:10)", "java:14"),
        ("\tat shop.Cart.total(Unknown Source)", "java:8"),
    ],
)
def test_the_frame_nearest_to_the_failure_counts_most(code, trace, first):
    piece = rank(frames(trace, code, 1))[0].piece
    assert f"{piece.path}:{piece.start}".endswith(first)


def test_each_language_has_its_own_test_files():
    tests = "a_test.go a.test.tsx a.spec.js src/tests.rs core/src/test/java/A.java b/CartTest.java"
    assert all(map(is_test, tests.split()))
    assert not any(map(is_test, ["latest.go", "contest.js", "Latest.java", "src/attest.rs"]))


def test_minified_code_is_not_stored_once_for_each_function():
    text = "".join(f"function f{n}(){{}}" for n in range(500))
    assert sum(len(piece.text) for piece in split("bundle.js", text)) < 2 * len(text)
