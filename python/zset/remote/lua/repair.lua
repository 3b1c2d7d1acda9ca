-- Making a shard's keys agree, a page at a time: ORDER is walked, then IDS, and then LEVELS.
--
-- An entry in either of ORDER and IDS is put in both, and where they differ IDS is right. Each step
-- may be repeated, and changes nothing in a sound shard, which so stays in use. A shard that is
-- damaged has 'repairing' before its sizes until the last step, and refuses all other ops.

local SCORE, SCORE_AND_ARRIVAL = 10, 18

-- An entry's id and value. `...` is the size of a value, or else the types of its columns.
local owner = hooks.owner or function(entry, id_type, ...)
  local at = 1 + (tonumber((...)) or 0)
  for _, kind in ipairs(at == 1 and {...} or {}) do at = after_value(kind, entry, at) end
  assert(id_type == 'int' and #entry == at + 7 or id_type ~= 'int' and #entry >= at - 1)
  return entry:sub(at), entry:sub(1, at - 1)
end

local entries_for = hooks.entries_for or function(id, value)
  return {value .. id}
end

local function add_all(key, entries)
  local added = {}
  for at, entry in ipairs(entries) do added[2 * at - 1], added[2 * at] = '0', entry end
  changed = change('ZADD', key, added) > 0 or changed
end

-- Remove the members of a page that fail a test. Returns the last, if there may be more.
local function prune(key, after, page, passes)
  local members, stale = call('ZRANGEBYLEX', key, '(' .. after, '+', 'LIMIT', '0', page), {}
  for _, member in ipairs(members) do
    if not passes(member) then stale[#stale + 1] = member end
  end
  changed = change('ZREM', key, stale) > 0 or changed
  return members[page]
end

local function from_order(after, page, shape)
  return prune(ORDER, after, page, function(entry)
    local is_read, id, value = pcall(owner, entry, unpack(shape))
    local held = is_read and IDS and call('HGET', IDS, id)
    if not (is_read and (held or value)) then return false end
    if IDS and not held then changed = change('HSET', IDS, {id, value}) > 0 end
    local entries = entries_for(id, held or value, unpack(shape))
    for _, its_own in ipairs(entries) do
      if its_own == entry and not IDS then add_all(ORDER, entries) end
      if its_own == entry then return true end
    end
  end)
end

-- It also brings META's counters up to the ids and the arrivals that it meets.
local function from_ids(cursor, page, shape)
  local scanned = call('HSCAN', IDS, cursor == '' and '0' or cursor, 'COUNT', page)
  local entries, levels, next_id = {}, {}, ''
  local arrivals = tonumber(call('HGET', META, 'arrivals') or 0)
  for at = 1, #scanned[2], 2 do
    local id, value = scanned[2][at], scanned[2][at + 1]
    for _, one in ipairs(entries_for(id, value, unpack(shape))) do entries[#entries + 1] = one end
    levels[#levels + 1] = value:sub(1, SCORE)
    if shape[1] == 'int' and #id == 8 and id:byte() >= 128 then
      local high, low = struct.unpack('>I4I4', id)
      local carry = low == 2 ^ 32 - 1 and 1 or 0
      local after = struct.pack('>I4I4', high - 2 ^ 31 + carry, (low + 1) % 2 ^ 32)
      if less(next_id, after) then next_id = after end
    end
    if tonumber(shape[2]) == SCORE_AND_ARRIVAL and #value == SCORE_AND_ARRIVAL then
      arrivals = math.max(arrivals, (struct.unpack('>I8', value, SCORE + 1)))
    end
  end
  raise_next_id(next_id)
  if arrivals > 0 then note('arrivals', digits(arrivals)) end
  add_all(ORDER, entries)
  if LEVELS then add_all(LEVELS, levels) end
  return scanned[1] ~= '0' and scanned[1] or nil
end

local function from_levels(after, page)
  return prune(LEVELS, after, page, function(score)
    local entry = call('ZRANGEBYLEX', ORDER, '[' .. score, '+', 'LIMIT', '0', '1')[1]
    return entry and entry:sub(1, SCORE) == score
  end)
end

-- Returns the stage and the cursor to go on from, or nothing at the end.
function ops.repair(stage, cursor, page, ...)
  local stages = {from_order, IDS and from_ids, LEVELS and from_levels}
  local is_sound = held_sizes == sizes()
  if not is_sound and held_sizes ~= 'repairing ' .. sizes() then stage, cursor = 1, '' end
  for _, key in ipairs({ORDER, LEVELS}) do
    permit('ZADD', key)
    permit('ZREM', key)
  end
  if IDS then permit('HSET', IDS) end
  stage = tonumber(stage)
  cursor = stages[stage](cursor, tonumber(page), {...})
  if not cursor then stage, cursor = stage + 1, '' end
  changed, is_repairing = changed or not is_sound, stages[stage]
  return stages[stage] and {stage, cursor} or {}
end
