"""`sascf check-gpu`, run on the CPU."""

import pytest
import requests
import torch

import sascf
from sascf.checkup.standins import standin_codec
from sascf.engine import graph
from sascf.engine.backends.cpu.backend import CpuBackend

QUICKLY = ("--device", "cpu", "--clip-seconds", 0.5, "--budget", 0)


def table_rows(output):
    lines = [line.strip("| ").split(" | ") for line in output.splitlines() if line.startswith("| ")]
    return {cells[0]: cells[1:] for cells in lines}


def test_it_checks_and_times_codecs_and_a_voice_without_a_download(command, standins, tmp_path, monkeypatch):
    (tmp_path / "E").symlink_to(standins("E") / "E")
    monkeypatch.setattr(requests.Session, "request", lambda *_, **__: pytest.fail("a download"))
    status, output = command("check-gpu", "--models", "e,f2,rvc", "--weights", tmp_path, *QUICKLY)
    rows = table_rows(output)
    assert status == 0 and "Every check passed" in output
    assert (rows["E"][0], rows["F2"][0]) == ("files", "stand-in")
    assert min(int(rows["E"][4]), int(rows["F2"][4]), int(rows["RVC v2 40 kHz, stand-in"][2])) >= 80
    assert all(float(cell.strip("×").replace(",", "")) > 0 for cell in rows["F2"][6:])
    assert [path.name for path in tmp_path.iterdir()] == ["E"]


@pytest.mark.parametrize("fault", ["imprecise", "unrepeatable"])
def test_a_backend_that_computes_badly_fails_it(command, monkeypatch, fault):
    compute = CpuBackend.compute

    def faulty(*arguments, **options):
        gain = 1.01 if fault == "imprecise" else 1 + 1e-4 * torch.rand(())
        return [gain * output for output in compute(*arguments, **options)]

    monkeypatch.setattr(CpuBackend, "compute", faulty)
    status, output = command("check-gpu", "--models", "F2", *QUICKLY)
    assert status == 1 and "FAILED: F2" in output
    least_db, same_bytes = table_rows(output)["F2"][4:6]
    assert int(least_db) <= 40 if fault == "imprecise" else same_bytes == "NO"


def test_it_names_a_model_that_it_cannot_check(command):
    status, output = command("check-gpu", "--models", "GL")
    assert status == 1 and "GL does not run on a GPU" in output


@pytest.mark.parametrize("name", ["F1", "F2", "F3", "F4", "F5", "F6"])
def test_an_invented_funcodec_has_the_reference_cases_layers(standins, tmp_path, name):
    def convolutions(codec):
        operations = [step.operation for part in (codec.encoder, codec.decoder) for step in graph.lower(part).steps]
        return [(each.weight.shape, getattr(each, "dilation", 1)) for each in operations if hasattr(each, "weight")]

    invented = standin_codec(name, "cpu", tmp_path)
    assert convolutions(invented) == convolutions(sascf.load_codec(name, standins(name), "cpu"))
