"""The choice of device, with the GPU's parts replaced, and `doctor`."""

import subprocess
import sys
from dataclasses import replace

import pytest
from support.devices import NO_GPU

from mars_terrain_perception import devices
from mars_terrain_perception.cli.main import main
from mars_terrain_perception.devices import Device
from mars_terrain_perception.errors import DeviceError
from mars_terrain_perception.kernels.cpu import CpuKernels
from mars_terrain_perception.stereo.agreement import check_against_cpu

choose = devices.choose_device.__wrapped__
WRONG, NO_TRITON = DeviceError("its disparity differs"), ModuleNotFoundError(name="triton")
NO_TENSORRT = ModuleNotFoundError(name="tensorrt")
without_gpu = pytest.mark.skipif(not NO_GPU, reason="there is a GPU")


@pytest.fixture
def gpu(monkeypatch):
    def install(**failures):
        for part in ("triton", "tensorrt"):

            def add(device, part=part):
                if part in failures:
                    raise failures[part]
                return replace(device, **{part: "cuda"})

            monkeypatch.setattr(devices, f"_add_{part}", add)

    monkeypatch.setattr(devices, "why_no_gpu", lambda: "")
    monkeypatch.setattr(devices, "_gpu_name", lambda: "Orin")
    return install


@pytest.mark.parametrize("wanted", ["auto", "cuda"])
def test_tensorrt_works_without_triton_and_the_reverse(gpu, wanted, caplog):
    gpu(triton=NO_TRITON)
    assert choose(wanted).tensorrt
    assert choose(wanted).describe_kernels() == "kernels on the CPU (triton is not installed)"
    gpu(tensorrt=NO_TENSORRT)
    assert choose(wanted).describe_kernels() == "kernels in Triton on Orin"
    assert "the networks run on the CPU: tensorrt is not installed" in caplog.text


@pytest.mark.parametrize("failure", [WRONG, RuntimeError("ptxas rejects sm_110\nat length\nmore")])
def test_auto_leaves_a_gpu_that_fails_and_cuda_stops(gpu, failure):
    gpu(triton=failure)
    cause = str(failure).split("\n")[0]
    assert isinstance(choose("auto").kernels(1), CpuKernels)
    assert cause in choose("auto").describe_kernels()
    with pytest.raises(DeviceError, match=f"device cuda: .*{cause}"):
        choose("cuda")


def test_cuda_stops_where_neither_library_is_installed(gpu):
    gpu(triton=NO_TRITON, tensorrt=NO_TENSORRT)
    with pytest.raises(DeviceError, match="triton is not installed; tensorrt is not installed"):
        choose("cuda")


def test_the_start_up_check_sees_one_wrong_pixel():
    class Faulty(CpuKernels):
        def prepare_match(self, *arguments):
            def match(sources, right=super().prepare_match(*arguments)):
                outputs = right(sources)
                outputs[0][50, 64] += 1 / 16
                return outputs

            return match

    class Broken(Device):
        def kernels(self, threads):
            return Faulty()

    check_against_cpu(Device())
    with pytest.raises(DeviceError, match="disparity differs"):
        check_against_cpu(Broken())


@without_gpu
def test_with_no_gpu_torch_is_never_imported():
    script = "import sys, mars_terrain_perception as m\n"
    script += "print(m.Pipeline().backend, 'torch' in sys.modules)"
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert said == f"kernels on the CPU ({NO_GPU}); networks on ONNX Runtime on the CPU False\n"


@without_gpu
@pytest.mark.parametrize("command", ["demo --device cuda --out {}", "build-engines"])
def test_with_no_gpu_a_command_that_needs_one_fails_in_one_line(command, tmp_path, capsys):
    assert main(command.format(tmp_path).split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert NO_GPU in line


def test_doctor_passes_and_names_a_broken_model(tmp_path, capsys):
    assert main(["doctor"]) == 0
    assert capsys.readouterr().out.count("\nok ") == 5
    assert main(["doctor", "--set", f"terrain.model={tmp_path}"]) == 1
    assert f"FAIL  pipeline: {tmp_path}/manifest.json" in capsys.readouterr().out
