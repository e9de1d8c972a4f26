import pytest
import yaml

from sascf import SascfError
from sascf.codecs.funcodec_config import read_design
from sascf.storage.yaml_files import check_expanded_size, read_yaml


def nested(form):
    levels = (f"a{n}: &a{n} " + form % ", ".join([f"*a{n - 1}"] * 9) for n in range(1, 12))
    return "\n".join(["a0: &a0 {x: 1}", *levels, "model: *a11"])


HUGE = {
    "lists": nested("[%s]"),
    "merges": nested("{<<: [%s]}"),
    "a cycle": "a: &a [*a]",
    "long text": f"a: &a {'x' * 10_000}\nb: [{'*a, ' * 1000}]",
    "a long file": "# " + "x" * 2_000_000,
}


@pytest.mark.parametrize("name", HUGE)
def test_a_file_that_expands_is_refused(tmp_path, command, name):
    (tmp_path / "a.yaml").write_text(HUGE[name])
    with pytest.raises(SascfError, match="holds over 1 MB"):
        read_design(tmp_path / "a.yaml")
    assert "a.yaml holds over" in command("study", "t.csv", "--out", tmp_path, "--configfile", tmp_path / "a.yaml")[1]


def test_parsed_values_are_checked_too():
    with pytest.raises(SascfError, match="The config holds over"):
        check_expanded_size(yaml.safe_load(HUGE["lists"]), "The config")


def test_ordinary_aliases_work(tmp_path):
    (tmp_path / "a.yaml").write_text("a: &a {x: 1}\nb: {<<: *a, y: [*a]}")
    assert read_yaml(tmp_path / "a.yaml")["b"] == {"x": 1, "y": [{"x": 1}]}


@pytest.mark.parametrize("text", ["[" * 1000, "a: 2024-13-45", "a: !!python/name:os.system"])
def test_other_faults_name_the_file(tmp_path, text):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(SascfError, match="is not plain YAML"):
        read_yaml(tmp_path / "a.yaml")
