"""One stored axiom as nested lists, for rewriting it. `functional` parses whole documents."""

import re

Tree = str | list["Tree"]  # a name or literal, or a keyword and its arguments

_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"[^\s()]*|<[^>]*>|\w*\(|\)|[^\s()]+', re.DOTALL)


def parsed(axiom: str) -> Tree:
    stack: list[list[Tree]] = [[]]
    for token in _TOKEN.findall(axiom):
        if token.endswith("("):
            stack.append([token[:-1]])
            stack[-2].append(stack[-1])
        elif token != ")":
            stack[-1].append(token)
        elif len(stack) > 1:
            stack.pop()
    return stack[0][0] if stack[0] else ""


def written(tree: Tree) -> str:
    return tree if isinstance(tree, str) else f"{tree[0]}({' '.join(map(written, tree[1:]))})"
