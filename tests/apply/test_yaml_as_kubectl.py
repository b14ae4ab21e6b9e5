"""Seeded YAML, read by Muster and by the real kubectl: the same objects, or both refuse."""

import json
import os
import random
import subprocess

import pytest

from lab import programs

SEED = int(os.environ.get("MUSTER_SEED", "1"))
HEAD = "apiVersion: ex.test/v1\nkind: Foo\nmetadata:\n  name: {name}\nspec:\n"
WORDS = [
    "y",
    "Y",
    "yes",
    "YES",
    "yEs",
    "n",
    "No",
    "on",
    "Off",
    "oN",
    "true",
    "True",
    "TRUE",
    "tRUE",
    "false",
    "~",
    "null",
    "Null",
    "NULL",
    "nULL",
    "=",
    "<<",
    ".inf",
    "-.Inf",
    "+.INF",
    ".nan",
    ".NaN",
    "inf",
    "nan",
    "Infinity",
    "2001-12-14",
    "2001-12-14T21:59:43Z",
    "1:30",
    "190:20:30.15",
    "a-b",
    "é",
    "😀",
    "9223372036854775807",
    "9223372036854775808",
    "-9223372036854775808",
    "-9223372036854775809",
    "1e21",
    "1e-7",
    "-0",
    "-0.0",
    "18446744073709551615",
    "18446744073709551616",
    "9007199254740993.0",
    "1e999",
    "0b-1",
    "0x_f",
    "0x1p4",
    "._5",
    ".5_5",
    "1e+06",
    "http://a:80/b",
    "a:b",
    "a#b",
    "1.2.3",
    "100m",
    "1Gi",
    "--flag=1",
    "aGk=",
    "/w==",
    "8J+Y",
]
TAGS = [
    "!!str",
    "!!int",
    "!!float",
    "!!bool",
    "!!null",
    "!!binary",
    "!!timestamp",
    "!!map",
    "!mine",
    "!",
]
QUOTED = [
    *[
        r"\n",
        r"\t",
        r"\\",
        r"\"",
        r"\'",
        r"''",
        r"\x41",
        r"\u00e9",
        r"\U0001F600",
        r"\0",
        r"\e",
        r"\_",
        r"\N",
        r"a",
        r"#",
        r":",
        r"é",
    ],
    " ",
    "\t",
]


def scalar(rng):
    if rng.random() < 0.4:
        return rng.choice(WORDS)
    start = rng.choice(["", "", "", "0", "0x", "0o", "0b", "0X", "."])
    digits = rng.choices("0011234789_.eE+-af", k=rng.randint(1, 5))
    return rng.choice(["", "", "-", "+"]) + start + "".join(digits)


def one_scalar(rng):
    tag = rng.choice(TAGS) + " " if rng.random() < 0.2 else ""
    quote = rng.choice(["", "", "", "", "'", '"'])
    text = f"{tag}{quote}{scalar(rng)}{quote}"
    return rng.choice([f"  a: {text}\n", f"  a: [{text}]\n", f"  {text}: a\n"])


def flow(rng, anchors, depth):
    match rng.randrange(6 if depth else 4):
        case 0 if anchors:
            return "*" + rng.choice(anchors)
        case 0 | 1 | 2:
            return rng.choice(["1", "0644", "yes", "a b", "~", "1.0", "x:y", "x:", "-1"])
        case 3:
            quote = rng.choice("'\"")
            return quote + "".join(rng.choices(QUOTED, k=rng.randrange(4))) + quote
        case 4:
            items = [flow(rng, anchors, depth - 1) for _ in range(rng.randrange(3))]
            return "[" + rng.choice([", ", ",", ",\n"]).join(items) + "]"
    pairs = [f"{key}: {flow(rng, anchors, depth - 1)}" for key in rng.choices("abc", k=2)]
    return "{" + ", ".join(pairs) + "}"


def block(rng, anchors, indent="  ", depth=3):
    text = ""
    for key in rng.choices("abcd", k=rng.randint(1, 4)):
        inner = indent + " " * rng.randint(1, 3)
        match rng.randrange(8 if depth else 5):
            case 0 if anchors:
                sources = ", ".join("*" + name for name in rng.choices(anchors, k=2))
                text += f"{indent}<<: {rng.choice([f'[{sources}]', '*' + anchors[0]])}\n"
            case 1:
                lines = rng.choices(["x", "", " y", "# z", "w ", "\tv"], k=rng.randrange(4))
                text += f"{indent}{key}: {rng.choice('|>')}{rng.choice(['', '-', '+'])}\n{inner}u\n"
                text += "".join(f"{inner}{line}\n" for line in lines)
            case 2:
                quote = rng.choice(["", "'", '"'])
                text += (
                    f"{indent}{key}: {quote}folded\n{rng.choice(['', chr(10)])}{inner}x{quote}\n"
                )
            case 0 | 3 | 4:
                gap, comment = rng.choice([" ", "  ", "\t"]), rng.choice(["", " # c", " "])
                text += f"{indent}{key}:{gap}{flow(rng, anchors, 2)}{comment}\n"
            case 5:
                dash = rng.choice([indent, inner])
                text += f"{indent}{key}:\n{dash}- {flow(rng, anchors, 1)}\n{dash}-\n"
                text += block(rng, anchors, inner + "  ", depth - 1)
            case _:
                name = rng.choice("pqrstuvw")
                text += f"{indent}{key}: &{name}\n{block(rng, anchors, inner, depth - 1)}"
                anchors.append(name)
    return text


def structure(rng):
    return block(rng, [])


def mistyped(rng):
    text = block(rng, [], depth=1)
    at = rng.randrange(2, len(text))
    slip = rng.choice([*" \t\n:-#,[]{}'\"\\&*!|>%@`", "", ": ", "- ", "\u00a0"])
    return text[:at] + slip + text[at + rng.randrange(2) :]


def saved(rng, text):
    text = rng.choice(["", "", "---\n", "# c\n--- # d\n\n---\n"]) + text
    text = rng.choice([text, text, text.removesuffix("\n"), text + "---", text + "...\n"])
    text = text.replace("\n", rng.choice(["\n", "\n", "\r\n"]))
    encoding = rng.choice(["utf-8"] * 5 + ["utf-16-le", "utf-16-be"])
    return (("\ufeff" if encoding != "utf-8" or rng.random() < 0.2 else "") + text).encode(encoding)


def read_by_kubectl(directory):
    """The spec of each object by name. kubectl goes on to the next file after a bad one."""
    command = [programs.kubectl(), "label", "--local", "-ojson", "-f", directory, "a=b"]
    environment = {"KUBECONFIG": os.devnull}
    output = subprocess.run(command, capture_output=True, env=environment, check=False).stdout
    objects = json.loads(b"[" + output.replace(b"\n}\n{", b"\n},{") + b"]", parse_int=number)
    return {found["metadata"]["name"]: found["spec"] for found in objects}


def number(digits):
    """Go prints a large float without a point, where Rust prints an exponent."""
    return int(digits) if -(2**63) <= int(digits) < 2**63 else float(digits)


@pytest.mark.parametrize("body", [one_scalar, structure, mistyped])
def test_generated_yaml_means_what_it_means_to_kubectl(core, tmp_path, body):
    rng = random.Random(SEED)
    files = {tmp_path / f"f{index}.yaml": body(rng) for index in range(2000)}
    for path, text in files.items():
        path.write_bytes(saved(rng, HEAD.format(name=path.stem) + text))

    theirs = read_by_kubectl(tmp_path)
    differences = []
    for path, ours in zip(files, core("read_manifests", paths=list(files))["files"], strict=True):
        mine = "refused" if ours["problems"] else ours["objects"][0]["spec"]
        wanted = theirs.get(path.stem, "refused")
        # As text, so that 1, 1.0 and true differ.
        if json.dumps(mine, sort_keys=True) != json.dumps(wanted, sort_keys=True):
            differences.append((files[path], wanted, mine, ours["problems"]))

    assert not differences, "\n".join(map(repr, differences[:25]))
    assert 0.1 < len(theirs) / len(files) < 1, "the generator must make good and bad files"
