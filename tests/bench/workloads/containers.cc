// A search index. Threads tokenise documents into standard containers, merge them into shards under
// locks, and rank the results of queries.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "workload.h"

struct Document {
  long id = 0;
  std::vector<std::string> words;
};

struct Posting {
  long document;
  int count;
};

std::shared_ptr<const Document> MakeDocument(long id) {
  auto document = std::make_shared<Document>();
  document->id = id;
  uint64_t seed = id;
  for (int i = 0; i < 200; ++i) {
    const uint32_t spread = 1 + next_random(&seed) % 5000;
    document->words.push_back("term" + std::to_string(next_random(&seed) % spread));
  }
  return document;
}

class Index {
 public:
  void Add(const Document& document) {
    std::map<std::string, int> counts;
    for (const std::string& word : document.words) ++counts[word];
    for (const auto& [word, count] : counts) {
      Shard& shard = ShardOf(word);
      const std::unique_lock guard(shard.mutex);
      std::vector<Posting>& postings = shard.postings[word];
      if (postings.size() == kMostPostings) postings.erase(postings.begin());
      postings.push_back({document.id, count});
    }
    newest_ = document.id;  // planted: newest
  }

  std::vector<Posting> Search(const std::vector<std::string>& words) {
    std::unordered_map<long, int> scores;
    for (size_t i = 0; i < words.size(); i += 40) {
      Shard& shard = ShardOf(words[i]);
      const std::shared_lock guard(shard.mutex);
      ++shard.searches;  // planted: searches
      const auto found = shard.postings.find(words[i]);
      if (found == shard.postings.end()) continue;
      for (const Posting& posting : found->second) scores[posting.document] += posting.count;
    }
    std::vector<Posting> ranked;
    for (const auto& [document, score] : scores) ranked.push_back({document, score});
    std::sort(ranked.begin(), ranked.end(),
              [](const Posting& a, const Posting& b) { return a.count > b.count; });
    return ranked;
  }

  void Print() const {
    size_t terms = 0;
    long searches = 0;
    for (const Shard& shard : shards_) terms += shard.postings.size(), searches += shard.searches;
    std::printf("%zu terms, %ld searches, newest %ld\n", terms, searches, newest_);
  }

 private:
  static constexpr size_t kMostPostings = 64;

  struct Shard {
    std::shared_mutex mutex;
    std::unordered_map<std::string, std::vector<Posting>> postings;
    long searches = 0;
  };

  Shard& ShardOf(const std::string& word) {
    return shards_[std::hash<std::string>()(word) % shards_.size()];
  }

  std::array<Shard, 256> shards_;
  long newest_ = 0;
};

int main(int argc, char** argv) {
  const long documents = scaled(argc, argv, 8000);
  const auto index = std::make_unique<Index>();
  std::atomic<long> next = 0;
  std::atomic<size_t> results = 0;
  std::vector<std::thread> threads;
  for (int i = thread_count(argc, argv); i > 0; --i) {
    threads.emplace_back([&] {
      for (long id = 0; (id = next.fetch_add(1, std::memory_order_relaxed)) < documents;) {
        const auto document = MakeDocument(id);
        index->Add(*document);
        results.fetch_add(index->Search(document->words).size(), std::memory_order_relaxed);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  index->Print();
  std::printf("%zu results\n", results.load());
}
