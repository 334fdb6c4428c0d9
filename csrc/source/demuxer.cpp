#include "source/demuxer.h"

#include <cstdio>
#include <utility>

namespace lvb {
namespace {

constexpr int kBufferBytes = 64 << 10;

// Formats that name other files (HLS, DASH, concat, MLV, VobSub...) are not listed, and neither are
// those that would show any text as pictures.
constexpr const char* kContainers =
    "mov,matroska,avi,mpegts,mpeg,flv,live_flv,ivf,asf,ogg,mxf,nut,rm,dv,gif,yuv4mpegpipe,apng,wtv,"
    "swf,mpjpeg,nsv,gxf,lxf,nuv,dhav,ifv,ty,pva,vc1test,vivo,smjpeg,mv,mtv,cine,flic,bink,smk,roq,"
    "4xm,thp,film_cpk,ipmovie,ea,psxstr";
// A codec's own bytes, with no container around them.
constexpr const char* kBareStreams =
    "h264,hevc,vvc,obu,av1,m4v,mpegvideo,mjpeg,jpeg_pipe,h261,h263,vc1,dirac,dnxhd,cavsvideo";

bool is_moving_video(const av::Stream& stream) {
  return stream.codecpar->codec_type == av::kMediaVideo &&
         !(stream.disposition & av::kAttachedPicture);
}

std::string why_it_does_not_open(const Source& source, int code) {
  if (source.size() == 0) return "the file is empty";
  if (source.read(4, 4) == "ftyp") {
    return "this MP4's index (its moov box) is missing or damaged, as after an interrupted "
           "download or recording";
  }
  return message("not a video in a supported container (", av::error_text(code), ")");
}

}  // namespace

Demuxer::Demuxer(const Source& source, const StopFlag& stop)
    : source_(source), stop_(stop), packet_(av::own(av::av_packet_alloc())) {
  auto* buffer = static_cast<unsigned char*>(av::av_malloc(kBufferBytes));
  if (!buffer) throw std::bad_alloc();
  io_ = av::own(
      av::avio_alloc_context(buffer, kBufferBytes, 0, this, read_callback, nullptr, seek_callback));
  av::FormatContext* context = av::own(av::avformat_alloc_context()).release();
  context->pb = io_.get();
  av::Dictionary* options = nullptr;
  av::av_dict_set(&options, "format_whitelist", message(kContainers, ",", kBareStreams).c_str(), 0);
  av::av_dict_set(&options, "protocol_whitelist", "none", 0);
  // With no file name, the content alone decides the format.
  int code = av::avformat_open_input(&context, "", nullptr, &options);
  av::av_dict_free(&options);
  context_.reset(context);
  rethrow_read_failure();
  if (code < 0) throw VideoError(why_it_does_not_open(source, code));
}

av::Stream& Demuxer::choose_video_stream() {
  int candidates = 0;
  for (unsigned i = 0; i < context_->nb_streams; ++i) {
    if (!is_moving_video(*context_->streams[i])) continue;
    ++candidates;
    stream_index_ = i;
  }
  if (candidates != 1 || (context_->ctx_flags & av::kNoHeader) || stream().codecpar->width == 0) {
    probe();
    if (candidates != 1 || (context_->ctx_flags & av::kNoHeader)) {
      stream_index_ = av::av_find_best_stream(context_.get(), av::kMediaVideo, -1, -1, nullptr, 0);
    }
  }
  if (stream_index_ < 0 || !is_moving_video(stream())) throw VideoError("it has no video stream");
  for (unsigned i = 0; i < context_->nb_streams; ++i) {
    if (static_cast<int>(i) != stream_index_) context_->streams[i]->discard = av::kDiscardAll;
  }
  return stream();
}

void Demuxer::probe() {
  if (std::exchange(has_probed_, true)) return;
  av::avformat_find_stream_info(context_.get(), nullptr);
  rethrow_read_failure();
}

void Demuxer::find_frame_rate() {
  if (frame_rate().num <= 0) probe();
}

av::Rational Demuxer::frame_rate() const {
  // A bare stream's avg_frame_rate is only FFmpeg's default, and its own headers know better.
  av::Rational coded = stream().codecpar->framerate;
  return is_bare_stream() && coded.num > 0 ? coded : stream().avg_frame_rate;
}

bool Demuxer::is_bare_stream() const {
  return message(",", kBareStreams, ",").find(message(",", format(), ",")) != std::string::npos;
}

int64_t Demuxer::indexed_bytes() const {
  int64_t bytes = 0;
  for (unsigned i = 0; i < context_->nb_streams; ++i) {
    av::Stream& stream = *context_->streams[i];
    for (size_t entry = 0; entry < count_entries(stream); ++entry)
      bytes += entry_at(stream, entry).size;
  }
  return bytes;
}

std::string_view Demuxer::format() const {
  std::string_view names = context_->iformat->name;
  return names.substr(0, names.find(','));
}

const av::Packet* Demuxer::next() {
  for (;;) {
    av::av_packet_unref(packet_.get());
    int code = av::av_read_frame(context_.get(), packet_.get());
    rethrow_read_failure();
    if (code == av::kErrorAgain) continue;
    // A file that was cut short fails on its last piece; the frames before it still count.
    bool ran_out = code < 0 && code != av::kErrorNoMemory && position_ >= source_.size();
    if (code == av::kErrorEof || ran_out) return nullptr;
    if (code < 0) {
      throw VideoError(message("the container is damaged near byte ", position_, " (",
                               av::error_text(code), ")"));
    }
    if (packet_->stream_index != stream_index_ || packet_->size == 0) continue;
    ended_abruptly_ = packet_->flags & av::kPacketCorrupt;
    return packet_.get();
  }
}

bool Demuxer::seek_to_byte(int64_t position) {
  return av::av_seek_frame(context_.get(), stream_index_, position, av::kSeekByte) >= 0;
}

bool Demuxer::seek_to_time(int64_t timestamp) {
  return av::av_seek_frame(context_.get(), stream_index_, timestamp, av::kSeekBackward) >= 0;
}

int Demuxer::read_callback(void* opaque, uint8_t* buffer, int size) {
  auto& self = *static_cast<Demuxer*>(opaque);
  try {
    self.stop_.check();
    int count = static_cast<int>(self.source_.read(self.position_, buffer, size));
    self.position_ += count;
    self.bytes_read_ += count;
    return count > 0 ? count : av::kErrorEof;
  } catch (...) {
    self.read_failure_ = std::current_exception();
    return av::kErrorIo;
  }
}

int64_t Demuxer::seek_callback(void* opaque, int64_t offset, int whence) {
  auto& self = *static_cast<Demuxer*>(opaque);
  if (whence & av::kSeekSize) return self.source_.size();
  if ((whence & ~av::kSeekForce) != SEEK_SET || offset < 0) return av::kErrorIo;
  return self.position_ = offset;
}

void Demuxer::rethrow_read_failure() {
  if (read_failure_) std::rethrow_exception(std::exchange(read_failure_, nullptr));
}

}  // namespace lvb
