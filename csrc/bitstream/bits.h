// Bounds-checked readers for untrusted headers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <exception>
#include <string_view>

namespace lvb {

// A header ended early or broke a rule of its standard.
struct Malformed : std::exception {
  explicit Malformed(const char* reason) : reason(reason) {}
  const char* what() const noexcept override { return reason; }

  const char* reason;  // A literal, so that it outlives the exception.
};

inline void require(bool condition, const char* otherwise) {
  if (!condition) throw Malformed(otherwise);
}

inline uint8_t byte_at(std::string_view bytes, size_t position) {
  require(position < bytes.size(), "a header ends early");
  return static_cast<uint8_t>(bytes[position]);
}

inline uint64_t big_endian(std::string_view bytes, size_t position, int count) {
  require(position + count <= bytes.size(), "a header ends early");
  uint64_t value = 0;
  for (int i = 0; i < count; ++i) value = value << 8 | static_cast<uint8_t>(bytes[position + i]);
  return value;
}

inline bool starts_with_zeros(std::string_view bytes) {
  constexpr char kZeros[8] = {};
  return bytes.size() >= sizeof kZeros && std::memcmp(bytes.data(), kZeros, sizeof kZeros) == 0;
}

inline bool ends_with_zeros(std::string_view bytes) {
  return bytes.size() > 8 && starts_with_zeros(bytes.substr(bytes.size() - 8));
}

// The bits needed to tell `count` values apart.
inline int ceil_log2(uint32_t count) { return count > 1 ? 32 - __builtin_clz(count - 1) : 0; }

class BitReader {
 public:
  // H.264 and HEVC follow each pair of zero bytes with an emulation_prevention_three_byte.
  enum class Escapes { none, nal };

  explicit BitReader(std::string_view bytes, Escapes escapes = Escapes::none)
      : bytes_(bytes), escapes_(escapes) {}

  bool flag() {
    if (bits_left_ == 0) load_byte();
    return current_ >> --bits_left_ & 1;
  }

  uint32_t bits(int count) {
    uint32_t value = 0;
    while (count > 0) {
      if (bits_left_ == 0) load_byte();
      int taken = std::min(count, bits_left_);
      count -= taken;
      bits_left_ -= taken;
      value = value << taken | (current_ >> bits_left_ & ((1 << taken) - 1));
    }
    return value;
  }

  void skip(uint64_t count) {
    for (; count > static_cast<uint64_t>(bits_left_); load_byte()) count -= bits_left_;
    bits_left_ -= static_cast<int>(count);
  }

  // ue(v). It also serves to pass over an se(v).
  uint32_t golomb() {
    int zeros = 0;
    while (!flag()) require(++zeros < 32, "an Exp-Golomb code is too long");
    return (1u << zeros) - 1 + bits(zeros);
  }

  int golomb_up_to(int limit) {
    uint32_t value = golomb();
    require(value <= static_cast<uint32_t>(limit), "a header field is out of range");
    return static_cast<int>(value);
  }

  int64_t signed_golomb() {
    int64_t code = golomb();
    return code & 1 ? (code + 1) / 2 : -code / 2;
  }

  void skip_golombs(int count) {
    while (count-- > 0) golomb();
  }

  size_t bytes_left() const { return bytes_.size() - position_; }

 private:
  void load_byte() {
    current_ = byte_at(bytes_, position_++);
    if (escapes_ == Escapes::nal && zero_bytes_ >= 2 && current_ == 3) {
      zero_bytes_ = 0;
      current_ = byte_at(bytes_, position_++);
    }
    zero_bytes_ = current_ == 0 ? zero_bytes_ + 1 : 0;
    bits_left_ = 8;
  }

  std::string_view bytes_;
  Escapes escapes_;
  size_t position_ = 0, zero_bytes_ = 0;
  uint8_t current_ = 0;
  int bits_left_ = 0;
};

}  // namespace lvb
