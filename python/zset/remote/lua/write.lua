-- Changing entries. IDS maps each id to its value, and ORDER holds value .. id at score 0.

local NO_IDS_YET = string.rep('\0', 8)

-- A leaderboard's hooks: before a value is stored, and after entries have come and gone.
local amend, mend

-- `only` is 'held' or 'absent', to pass over the other ids. No id may be given twice.
local function store(ids, values, olds, only)
  local fields, added, removed, count = {}, {}, {}, 0
  for at = 1, #ids do
    local id, value, old = ids[at], values[at], olds[at]
    if only ~= (old and 'absent' or 'held') then
      if amend then value = amend(value, old) end
      if value ~= old then
        fields[count + 1], fields[count + 2] = id, value
        added[count + 1], added[count + 2] = '0', value .. id
        count = count + 2
        if old then removed[#removed + 1] = old .. id end
      end
    end
  end
  call_on('HSET', IDS, fields) -- First, since a server that is full refuses only a first write.
  call_on('ZADD', ORDER, added)
  call_on('ZREM', ORDER, removed)
  if mend then mend(added, removed) end
  changed = count > 0
  return count / 2
end

local function discard(ids, entries)
  local count = call_on('ZREM', ORDER, entries)
  call_on('HDEL', IDS, ids)
  if mend then mend({}, entries) end
  changed = count > 0
  return count
end

local function raise_next_id(least)
  if least ~= '' and less(call('HGET', META, 'next') or NO_IDS_YET, least) then
    call('HSET', META, 'next', least)
  end
end

function ops.put(only, next_id, id_blob, id_sizes, value_blob, value_sizes)
  local ids = split(id_blob, id_sizes)
  raise_next_id(next_id)
  return store(ids, split(value_blob, value_sizes), call('HMGET', IDS, unpack(ids)), only)
end

-- Store a value if the one held is `expected`, which is empty for none. Returns the one held.
function ops.swap(next_id, id, value, expected)
  local old = call('HGET', IDS, id)
  if (old or '') == expected then
    raise_next_id(next_id)
    store({id}, {value}, {old})
  end
  return old or ''
end

function ops.remove(blob, id_sizes)
  local ids, entries = split(blob, id_sizes), {}
  for at, old in ipairs(call('HMGET', IDS, unpack(ids))) do
    if old then entries[#entries + 1] = old .. ids[at] end
  end
  return discard(ids, entries)
end

-- Remove an id, if its value is `expected` or none is given. Returns the value that went.
function ops.pop(id, expected)
  local old = call('HGET', IDS, id)
  if not old or (expected and old ~= expected) then return '' end
  discard({id}, {old .. id})
  return old
end

function ops.pop_range(low, high, value_size)
  local entries, ids = call('ZRANGEBYLEX', ORDER, low, high), {}
  for at, entry in ipairs(entries) do ids[at] = entry:sub(value_size + 1) end
  discard(ids, entries)
  return entries
end

-- Set aside `count` new ids, from no lower than `least`. Returns the first, or nothing if they
-- would pass int64. The sum is made in halves, since Lua's numbers have 53 bits.
function ops.reserve(least, count)
  local first = call('HGET', META, 'next') or NO_IDS_YET
  if less(first, least) then first = least end
  local high, low = struct.unpack('>I4I4', first)
  high, low = high + math.floor((low + count) / 2 ^ 32), (low + count) % 2 ^ 32
  if high > 2 ^ 31 or (high == 2 ^ 31 and low > 0) then return '' end
  call('HSET', META, 'next', struct.pack('>I4I4', high, low))
  return first
end

-- Replace the facts that first writes decide, if they are still as the client saw them.
function ops.decide(seen, facts)
  if call('HGET', META, 'facts') == seen then call('HSET', META, 'facts', facts) end
  return call('HGET', META, 'facts')
end
