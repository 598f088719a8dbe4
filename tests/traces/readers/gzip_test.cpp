#include <boost/iostreams/device/back_inserter.hpp>
#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filtering_stream.hpp>

#include "tests/traces/readers/timing.hpp"

namespace collcast::testing {
namespace {

std::string gzipped(std::string_view text) {
  namespace io = boost::iostreams;
  std::string bytes;
  io::filtering_ostream stream(io::gzip_compressor() | io::back_inserter(bytes));
  stream << text;
  stream.reset();
  return bytes;
}

TEST_CASE("a gzip trace is read, unless it is damaged or expands too far") {
  const std::string whole = gzipped("DATA\n1\nlayer -1 1000 NONE 0 0 NONE 0 0 ALLREDUCE 64 0\n");
  CHECK(calls_of(parse_workload(whole, "trace", {4}).traces.at(0)).at(0).call.size == 64_B);
  CHECK(mentions(refusal_of(whole.substr(0, whole.size() - 12), {4}), "damaged gzip"));

  const std::string megabyte = gzipped(std::string(1 << 20, ' ') + "\n");
  std::string bomb;
  for (int count = 0; count < 100; ++count) bomb += megabyte;
  CHECK(mentions(refusal_of(bomb), "200 times its size"));
}

}  // namespace
}  // namespace collcast::testing
