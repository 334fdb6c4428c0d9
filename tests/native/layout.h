// Compile-time comparisons of our declarations with another library's.
#pragma once

#include <cstddef>
#include <type_traits>

// Whether a value of one type is passed just as one of the other.
template <class Ours, class Theirs>
constexpr bool passed_alike() {
  if constexpr (std::is_void_v<Ours> || std::is_void_v<Theirs>) {
    return std::is_same_v<Ours, Theirs>;
  } else {
    return sizeof(Ours) == sizeof(Theirs) && std::is_class_v<Ours> == std::is_class_v<Theirs> &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
  }
}

template <class OurResult, class... Ours, class TheirResult, class... Theirs>
constexpr bool called_alike(OurResult (*)(Ours...), TheirResult (*)(Theirs...)) {
  if constexpr (sizeof...(Ours) != sizeof...(Theirs)) {
    return false;
  } else {
    return passed_alike<OurResult, TheirResult>() && (passed_alike<Ours, Theirs>() && ...);
  }
}

#define SAME_CALL(ours, theirs) \
  static_assert(called_alike(static_cast<ours>(nullptr), static_cast<theirs>(nullptr)), #theirs);

#define SAME_FIELD_AS(Ours, ours, Theirs, theirs)                       \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) &&     \
                    sizeof(Ours::ours) == sizeof(((Theirs*)0)->theirs), \
                #Theirs "." #theirs);
