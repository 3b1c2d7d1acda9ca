-- Reading one state of a shard in many scripts, while others write. See snapshot.py.

local FIELDS_A_CALL = 1024

-- The reply of an op, if one is named; and every item, if the shard is too small for a journal.
function ops.begin(op, ...)
  local reply = op and ops[op](...) or 0
  if size[ORDER] > JOURNAL_FROM then return {reply} end
  return {reply, hooks.everything and hooks.everything() or entries_at(0, size[ORDER])}
end

-- The changes since a version, the version that they lead to and, if that is the present one, the
-- reply of an op. Nothing if the journal has a gap.
function ops.since(start, op, ...)
  local version, ring = unpack(call('HMGET', META, 'version', 'journal'))
  start, version, ring = tonumber(start), tonumber(version), tonumber(ring) or 0
  local stop, changes = math.min(version, start + FIELDS_A_CALL), {}
  if stop < start or (stop > start and ring == 0) then return {} end
  for number = start + 1, stop do
    local record = {cmsgpack.unpack(call('HGET', META, 'change:' .. digits(number % ring)) or '\0')}
    if record[1] ~= number then return {} end
    for at = 2, #record do changes[#changes + 1] = record[at] end
  end
  return {changes, stop, stop == version and ops[op](...) or nil}
end

function ops.count(low, high)
  return call('ZLEXCOUNT', ORDER, low, high)
end

-- Up to `take` entries of a range, after `skip` from its lower end or, going backward, its upper.
function ops.page(low, high, way, skip, take)
  local backward = way == 'backward'
  local before = size[ORDER] - (backward and ops.count('-', high) or ops.count(low, '+'))
  return entries_at(before + skip, math.min(ops.count(low, high) - skip, take), backward)
end
