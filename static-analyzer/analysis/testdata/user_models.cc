struct Lock { long word; };
extern "C" {
void os_lock(Lock*);
int os_try_lock(Lock*);
void os_unlock(Lock*);
void os_start(void (*)(void*), void*);
void* pool_get(unsigned long);
void pool_put(void*);
}

struct Item { long value; };
struct Queue {
  void push(Item* item) { last = item; } // SAFE
  Item* pop() { return last; } // SAFE
  Item* last;
};
struct Table {
  void insert(int key) { size += key; } // SAFE
  long peek() { return size; }
  long size;
};

static Lock lock;
static Queue queue;
static Table table, frozen;
static Item item;
static long guarded;

static void Work(void* argument) {
  os_lock(&lock);
  guarded += frozen.peek(); // SAFE
  os_unlock(&lock);
  if (os_try_lock(&lock)) {
    guarded++; // SAFE
    os_unlock(&lock);
  }
  ++*static_cast<long*>(argument); // RACE a
  queue.push(&item); // SAFE
  queue.pop()->value++; // RACE b
  table.insert(1); // RACE c
  auto* own = static_cast<Item*>(pool_get(sizeof(Item)));
  own->value = frozen.peek(); // SAFE
  pool_put(own); // SAFE
}

int main() {
  static long total;
  frozen.insert(1); // SAFE
  os_start(Work, &total);
}
