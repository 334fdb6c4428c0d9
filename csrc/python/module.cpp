#include "base/machine.h"
#include "cuda/kernel_image.h"
#include "python/bindings.h"
#include "request/host_memory.h"

namespace lvb::python {
namespace {

PyObject *video_error, *cuda_error;

PyObject* add_exception(py::module_& module, const char* name, const char* doc, PyObject* base) {
  PyObject* type =
      PyErr_NewExceptionWithDoc(message("lvb_fast.video.", name).c_str(), doc, base, nullptr);
  module.attr(name) = py::handle(type);
  return type;
}

void translate(std::exception_ptr thrown) {
  auto raise = [](PyObject* type, const std::string& what) {
    PyErr_SetObject(type, text(what).ptr());
  };
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const VideoError& error) {
    raise(video_error, error.what());
  } catch (const CudaError& error) {
    raise(cuda_error, error.what());
  } catch (const OutOfMemory& error) {
    raise(PyExc_MemoryError, error.what());
  } catch (const std::bad_alloc&) {
    raise(PyExc_MemoryError, "the system refused memory that reading the video needs");
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::resource_unavailable_try_again) throw;
    raise(PyExc_MemoryError,
          "the system refused to start a thread; raise its limit on processes (ulimit -u, or a "
          "container's pids limit) or on address space (ulimit -v)");
  } catch (const NoSuchFrame& error) {
    raise(PyExc_IndexError, error.what());
  } catch (const std::invalid_argument& error) {
    raise(PyExc_ValueError, error.what());
  } catch (const std::logic_error& error) {
    raise(PyExc_RuntimeError, message("a bug in lvb_fast: ", error.what()));
  }
}

struct CardFacts {
  std::string name, nvdec_failure;
  size_t free_bytes;
  int engines = 0;
  std::vector<std::pair<std::string_view, int>> codecs;  // With their bit depths.
};

CardFacts facts_of(int ordinal) {
  WithoutGil released;
  Card& card = Card::get(ordinal);
  Gpu::Scope scope(card.gpu());
  CardFacts facts = {.name = card.gpu().name(),
                     .nvdec_failure = card.nvdec_failure(),
                     .free_bytes = card.gpu().memory().free};
  try {
    for (const CodecTraits& codec : known_codecs()) {
      if (!codec.nvdec_codec) continue;
      for (int depth : {8, 10}) {
        nv::DecodeCaps caps = card.caps(*codec.nvdec_codec, depth);
        if (caps.supported) facts.codecs.emplace_back(codec.name, depth);
        facts.engines = std::max<int>(facts.engines, caps.engines);
      }
    }
  } catch (const CudaError& error) {
    facts.nvdec_failure = error.what();
  }
  return facts;
}

py::dict describe_card(int ordinal) {
  CardFacts facts = facts_of(ordinal);
  using namespace py::literals;
  return py::dict("name"_a = facts.name, "driver_version"_a = Gpu::driver_version(),
                  "free_bytes"_a = facts.free_bytes, "engines"_a = facts.engines,
                  "codecs"_a = facts.codecs, "nvdec_failure"_a = facts.nvdec_failure);
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  // Code that was written for decord or torchcodec catches RuntimeError.
  py::tuple bases = py::make_tuple(py::module_::import("lvb_fast.errors").attr("InputError"),
                                   py::handle(PyExc_RuntimeError));
  video_error =
      add_exception(module, "VideoError", "A file cannot give what was asked of it.", bases.ptr());
  cuda_error = add_exception(module, "CudaError", "CUDA is missing or has failed.", bases.ptr());
  py::register_local_exception_translator(translate);
  keep_freed_pages();

  module.def("bind_ffmpeg", av::bind);
  module.def("follow_pillow", follow_pillow);
  module.def("ffmpeg_version", [] { return av::av_version_info(); });
  module.def("usable_cores", usable_cores);
  module.def("usable_memory", usable_memory);
  module.def("current_cuda_device", Gpu::current_ordinal, py::call_guard<WithoutGil>());
  module.def("cuda_architectures", kernel_architectures);
  module.def("start_cuda", [](int ordinal) { Gpu::get(ordinal); }, py::call_guard<WithoutGil>());
  module.def("empty_cache", Card::empty_all_caches, py::call_guard<WithoutGil>());
  module.def("cuda_devices", [] {
    py::list cards;
    for (int ordinal = 0; ordinal < Gpu::count(); ++ordinal) cards.append(describe_card(ordinal));
    return cards;
  });
  bind_buffer(module);
  bind_job(module);
  bind_source(module);
  bind_video(module);
}

}  // namespace lvb::python
