#include "source/source.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/error.h"

namespace lvb {
namespace {

std::string last_system_error() { return std::generic_category().message(errno); }

}  // namespace

struct Source::Descriptor {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  explicit Descriptor(const std::string& path)
      : number(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (number < 0) throw VideoError(message(path, ": ", last_system_error()));
    fstat(number, &when_opened);
  }
  Descriptor(const Descriptor&) = delete;
  ~Descriptor() { close(number); }

  int number;
  struct stat when_opened = {};
};

Source::Source(std::string name, const std::vector<FileRange>& ranges) : name_(std::move(name)) {
  for (const FileRange& range : ranges) {
    if (range.path.find('\0') != std::string::npos) {
      throw std::invalid_argument("a path cannot hold a null character");
    }
    auto file = std::make_shared<const Descriptor>(range.path);
    if (!S_ISREG(file->when_opened.st_mode)) {
      throw VideoError(message(range.path, ": not a regular file"));
    }
    int64_t file_size = file->when_opened.st_size, length = range.length.value_or(file_size);
    if (range.offset < 0 || length < 0 || range.offset > file_size - length) {
      throw VideoError(message(name_, ": needs ", length, " bytes at offset ", range.offset, " of ",
                               range.path, ", which has ", file_size));
    }
    parts_.push_back({std::move(file), range.offset, length});
    size_ += length;
  }
}

Source::Source(std::string_view memory, std::shared_ptr<void> owner)
    : name_(message("<", memory.size(), " bytes>")),
      size_(memory.size()),
      memory_(memory),
      memory_owner_(std::move(owner)) {}

template <class Visit>
void Source::for_each_piece(int64_t position, size_t count, Visit visit) const {
  for (const Part& part : parts_) {
    if (count > 0 && position < part.length) {
      size_t piece = std::min<int64_t>(count, part.length - position);
      visit(part.file->number, part.offset + position, piece);
      position += piece;
      count -= piece;
    }
    position -= part.length;
  }
}

size_t Source::read(int64_t position, void* destination, size_t count) const {
  if (position < 0 || position >= size_) return 0;
  auto* next = static_cast<char*>(destination);
  if (parts_.empty()) return memory_.copy(next, count, position);
  for_each_piece(position, count, [&](int file, int64_t offset, size_t left) {
    while (left > 0) {
      ssize_t got = pread(file, next, left, offset);
      if (got < 0 && errno == EINTR) continue;
      if (got < 0) throw VideoError(message("reading failed: ", last_system_error()));
      if (got == 0) throw VideoError("the file has shrunk since it was opened");
      next += got;
      offset += got;
      left -= got;
    }
  });
  return next - static_cast<char*>(destination);
}

std::string Source::read(int64_t position, size_t count) const {
  if (position < 0 || position >= size_) return {};
  std::string bytes(std::min<uint64_t>(count, size_ - position), '\0');
  read(position, bytes.data(), bytes.size());
  return bytes;
}

void Source::prefetch(int64_t position, size_t count) const {
  if (position < 0) return;
  for_each_piece(position, count, [](int file, int64_t offset, size_t length) {
    posix_fadvise(file, offset, length, POSIX_FADV_WILLNEED);
  });
}

void Source::check_unchanged() const {
  for (const Part& part : parts_) {
    struct stat now = {};
    fstat(part.file->number, &now);
    const struct stat& then = part.file->when_opened;
    if (now.st_size != then.st_size || now.st_mtim.tv_sec != then.st_mtim.tv_sec ||
        now.st_mtim.tv_nsec != then.st_mtim.tv_nsec) {
      throw VideoError(message(name_, ": the file has changed since it was opened; open it again"));
    }
  }
}

}  // namespace lvb
