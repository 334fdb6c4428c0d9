// The codecs whose headers are understood. Callers use make_parser.
#pragma once

#include "bitstream/parser.h"

namespace lvb {

std::unique_ptr<Parser> make_av1_parser();
std::unique_ptr<Parser> make_h264_parser();
std::unique_ptr<Parser> make_hevc_parser();
std::unique_ptr<Parser> make_mpeg2_parser();
std::unique_ptr<Parser> make_mpeg4_parser();
std::unique_ptr<Parser> make_vp8_parser();
std::unique_ptr<Parser> make_vp9_parser();

}  // namespace lvb
