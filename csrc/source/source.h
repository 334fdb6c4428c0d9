// A video's bytes: a file, memory, or ranges of several files. Reads hold no position, so
// threads and forked processes can share one Source.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lvb {

struct FileRange {
  std::string path;
  int64_t offset = 0;
  std::optional<int64_t> length;  // To the end of the file, if absent.
};

class Source {
 public:
  Source(std::string name, const std::vector<FileRange>& ranges);
  Source(std::string_view memory, std::shared_ptr<void> owner);

  const std::string& name() const { return name_; }
  int64_t size() const { return size_; }

  // Returns the count read, which is short only at the end of the source.
  size_t read(int64_t position, void* destination, size_t count) const;
  std::string read(int64_t position, size_t count) const;

  // Asks the kernel to start fetching a range, so that scattered reads of a cold file overlap.
  void prefetch(int64_t position, size_t count) const;

  // An index describes the bytes that it was built from and no others.
  void check_unchanged() const;

 private:
  struct Descriptor;
  struct Part {
    std::shared_ptr<const Descriptor> file;
    int64_t offset, length;
  };

  template <class Visit>
  void for_each_piece(int64_t position, size_t count, Visit visit) const;

  std::string name_;
  int64_t size_ = 0;
  std::vector<Part> parts_;
  std::string_view memory_;
  std::shared_ptr<void> memory_owner_;
};

}  // namespace lvb
