/* Memory in a back end. Running out of it is recorded, not raised, so that the program can go on. */
#include "numeric.h"

/* Shared workspace stays as large as it has been until its last user goes, so what is larger than this stays private. Solvers take turns
   with it, which threads would not. */
#define MOST_SHARED (PetscDefined(HAVE_THREADSAFETY) ? 0 : (size_t)1 << 26)

typedef struct {
  void  *data;
  size_t bytes;
  int    users;
} Pool;

/* NULL if a buffer of this size is private. */
static Pool *PoolFor(const SalvoEngine *engine, SalvoRole role, size_t bytes)
{
  static Pool pools[2][SALVO_ROLES];

  return role != SALVO_PRIVATE && bytes && bytes <= MOST_SHARED ? &pools[engine->backend->onDevice][role] : NULL;
}

/* The old memory goes only once there is new, since its users must keep working. */
static void *Join(const SalvoBackend *backend, Pool *pool, size_t bytes)
{
  if (bytes > pool->bytes) {
    void *larger = backend->allocate(bytes);

    if (!larger) return NULL;
    if (pool->data) backend->release(pool->data);
    *pool = (Pool){larger, bytes, pool->users};
  }
  pool->users++;
  return pool->data;
}

static void Leave(const SalvoBackend *backend, Pool *pool)
{
  if (--pool->users) return;
  backend->release(pool->data);
  *pool = (Pool){};
}

void SalvoRelease(SalvoEngine *engine, SalvoBuffer *buffers, size_t count)
{
  for (SalvoBuffer *buffer = buffers; buffer < buffers + count; buffer++) {
    Pool *pool = PoolFor(engine, buffer->role, buffer->bytes);

    if (pool) Leave(engine->backend, pool);
    else if (buffer->bytes) engine->backend->release(buffer->data);
    engine->bytes -= buffer->bytes;
    *buffer = (SalvoBuffer){.role = buffer->role};
  }
}

/* A buffer that has to grow loses its contents. What it shares counts as the engine's own. */
void SalvoReserve(SalvoEngine *engine, SalvoBuffer *buffer, size_t bytes)
{
  Pool *pool = PoolFor(engine, buffer->role, PetscMax(bytes, buffer->bytes));

  if (bytes <= buffer->bytes) {
    if (pool) buffer->data = pool->data;
    return;
  }
  SalvoRelease(engine, buffer, 1);
  if (!engine->wanted && (!engine->limit || engine->bytes + bytes <= engine->limit))
    buffer->data = pool ? Join(engine->backend, pool, bytes) : engine->backend->allocate(bytes);
  if (!buffer->data) {
    engine->wanted += bytes;
    return;
  }
  buffer->bytes = bytes;
  engine->bytes += bytes;
  engine->peak = PetscMax(engine->peak, engine->bytes);
}
