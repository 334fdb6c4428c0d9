#include "cuda/nvdec_decoder.h"

#include <algorithm>

namespace lvb {

void NvdecDecoder::decode(const Run& run, CpuDecoder& reference, const Deliver& deliver) {
  std::string kind = kind_of(run);
  std::optional<Verdict> verdict = card_.verdict_on(kind);
  if (verdict && !verdict->objection.empty()) throw Doubt(verdict->objection);
  std::optional<Expected> on_trial;
  if (!verdict) on_trial = decode_first_target(run, reference);
  ColourMatrix matrix = verdict ? verdict->matrix : on_trial->matrix;
  decode_on_nvdec(card_, painter_.stream(), index_, run, reader_, counts_, stop_,
                  [&](int64_t frame, Image image) {
                    image.matrix = matrix;
                    if (on_trial) {
                      const char* objection =
                          "NVDEC's pixels differ from the CPU's on this kind of stream";
                      bool equal = matches(image, *on_trial);
                      card_.record(kind, {equal ? "" : objection, matrix});
                      if (!equal) throw Doubt(objection);
                      on_trial.reset();
                    }
                    deliver(frame, image);
                  });
}

// Besides the headers and tags, it covers what the run asks of the driver, so that a lone
// keyframe does not vouch for prediction, skipping or an open entry point.
std::string NvdecDecoder::kind_of(const Run& run) const {
  auto first_target = std::find_if(run.steps.begin(), run.steps.end(),
                                   [&](const Step& step) { return step.frame == run.frames[0]; });
  bool skips =
      std::any_of(run.steps.begin(), first_target, [](const Step& step) { return !step.decode; });
  return message(index_.codec, ' ', run.setup, ' ', index_.parameters->color_space, ' ',
                 index_.parameters->color_range, ' ', index_.parameters->chroma_location, ' ',
                 run.open_entry, skips, first_target == run.steps.begin());
}

NvdecDecoder::Expected NvdecDecoder::decode_first_target(const Run& run, CpuDecoder& reference) {
  Expected expected = {std::vector<uint8_t>(plain_rgb_->frame_bytes()), {}};
  try {
    reference.decode(narrow_run(run, 0, 1), 1, [&](int64_t, const Image& image) {
      if (image.layout == Layout::rgb)
        throw Doubt("the picture's size or format changes within the video");
      HostPainter().paint(image, plain_rgb_, expected.rgb.data());
      expected.matrix = image.matrix;
    });
  } catch (const VideoError& error) {
    throw Doubt(error.what());
  }
  return expected;
}

bool NvdecDecoder::matches(const Image& on_device, const Expected& expected) {
  std::vector<uint8_t> rgb(expected.rgb.size());
  std::shared_ptr<uint8_t> painted = card_.allocate(rgb.size());
  painter_.paint(on_device, plain_rgb_, painted.get());
  painter_.download(painted.get(), rgb.data(), rgb.size());
  return rgb == expected.rgb;
}

}  // namespace lvb
