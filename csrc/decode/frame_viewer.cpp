#include "decode/frame_viewer.h"

#include "base/error.h"

namespace lvb {
namespace {

// swscale's tables are for limited range and scaled by 65536. Untagged means BT.601.
ColourMatrix colour_matrix(const av::FrameTags& tags, bool jpeg) {
  bool full_range = jpeg || tags.color_range == av::kRangeFull;
  const int* table = av::sws_getCoefficients(tags.colorspace);
  auto scaled = [](int64_t value) { return static_cast<int16_t>((value * 8192 + 32768) >> 16); };
  auto chroma = [&](int64_t value) { return scaled(full_range ? value * 224 / 255 : value); };
  return {static_cast<int16_t>(full_range ? 0 : 128),
          scaled(full_range ? 65536 : 65536 * 255 / 219),
          chroma(table[0]),
          chroma(-table[2]),
          chroma(-table[3]),
          chroma(table[1]),
          tags.chroma_location == av::kChromaLeft || tags.chroma_location == av::kChromaTopLeft};
}

}  // namespace

Image FrameViewer::view(const av::Frame& frame) {
  av::FrameTags tags = av::tags_of(frame);
  bool deep = frame.format == ten_bit_420_, jpeg = frame.format == av::kPixelYuvj420;
  bool in_place = (deep || jpeg || frame.format == av::kPixelYuv420) && frame.width % 2 == 0 &&
                  frame.height % 2 == 0 && frame.linesize[1] == frame.linesize[2] &&
                  frame.linesize[0] > 0;
  Image image = !in_place ? convert(frame, tags)
                          : Image{deep ? Layout::yuv16 : Layout::yuv8,
                                  frame.width,
                                  frame.height,
                                  frame.data[0],
                                  frame.data[1],
                                  frame.data[2],
                                  frame.linesize[0],
                                  frame.linesize[1],
                                  1,
                                  deep ? 10 : 8,
                                  colour_matrix(tags, jpeg)};
  return Size{frame.height, frame.width} == stream_size_ ? image : resize(image);
}

Image FrameViewer::convert(const av::Frame& frame, const av::FrameTags& tags) {
  scaler_.reset(av::sws_getCachedContext(scaler_.release(), frame.width, frame.height, frame.format,
                                         frame.width, frame.height, av::kPixelRgb24,
                                         av::kScaleBilinear, nullptr, nullptr, nullptr));
  if (!scaler_) throw VideoError("FFmpeg cannot convert its pixel format to RGB");
  const int* table = av::sws_getCoefficients(tags.colorspace);
  constexpr int kUnit = 1 << 16;
  av::sws_setColorspaceDetails(scaler_.get(), table, tags.color_range == av::kRangeFull, table, 1,
                               0, kUnit, kUnit);
  // swscale writes whole vectors, past the end of a row.
  int pitches[4] = {3 * ((frame.width + 127) & ~63)};
  converted_.resize(static_cast<size_t>(pitches[0]) * (frame.height + 2));
  uint8_t* planes[4] = {converted_.data()};
  if (av::sws_scale(scaler_.get(), frame.data, frame.linesize, 0, frame.height, planes, pitches) <
      0) {
    throw VideoError("FFmpeg failed to convert a frame to RGB");
  }
  return rgb_image(converted_.data(), frame.width, frame.height, pitches[0]);
}

Image FrameViewer::resize(const Image& image) {
  Size size = {image.height, image.width};
  if (!to_stream_size_ || !(to_stream_size_->upright == size)) {
    to_stream_size_ = std::make_shared<Recipe>(size, Orientation(), PixelFormat{stream_size_});
  }
  resized_.resize(to_stream_size_->frame_bytes());
  painter_.paint(image, to_stream_size_, resized_.data());
  return rgb_image(resized_.data(), stream_size_.width, stream_size_.height,
                   3 * stream_size_.width);
}

}  // namespace lvb
