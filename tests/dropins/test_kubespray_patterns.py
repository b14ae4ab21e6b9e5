"""A pattern in the drop-in's `filename` stands for the files that it does for kubectl."""

import json

FILES = [
    *("a.yml", "b.yml", ".hidden.yml", "!.yml", "].yml", "-.yml", "^.yml", "*.yml", "B.yml"),
    *("é.yml", "d/1.yml", "d/e/2.yml", "d/.3.yml", "[x]/4.yml"),
]
PATTERNS = [
    *(
        "*l",
        "?.yml",
        "**.yml",
        "**/*.yml",
        "d/**",
        "d/.*",
        "*/e/2.yml",
        "./d/*.yml",
        "d/../[ab].yml",
    ),
    *("[^a].yml", "[!a].yml", "[a-b].yml", "[b-a].yml", "[A-a].yml", r"[\]a].yml", r"[^\]].yml"),
    *(r"[A-\]].yml", r"[\]-a].yml", r"[a\-].yml", "[a^].yml", "[*].yml", r"\*.yml", r"\a.yml"),
    *(r"\[x]/*", "[x]/*", "[a.yml", "[].yml", "[a-].yml", "[]a].yml", "a.yml\\", "*/", "{a}.yml"),
]


def test_a_pattern_matches_what_it_does_for_kubectl(
    core, cluster, namespace, tmp_path, monkeypatch
):
    for number, name in enumerate(FILES):
        manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": f"n{number}"}}
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps(manifest))
    task = {"kubeconfig": cluster.kubeconfig(), "namespace": namespace, "check_mode": True}
    monkeypatch.chdir(tmp_path)
    ours, theirs = {}, {}
    for pattern in PATTERNS:
        listed = cluster.kubectl("label", "--local", "-f", pattern, "a=b", "-oname", check=False)
        theirs[pattern] = [line.partition("/")[2] for line in listed.stdout.split()]
        result = core("kube", filename=[pattern], **task)
        ours[pattern] = [entry["name"] for entry in result.get("objects", [])]
    assert ours == theirs
    assert theirs["[!a].yml"] == ["n3", "n0"]
