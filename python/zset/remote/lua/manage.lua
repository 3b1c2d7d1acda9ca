-- The ops that every class has.

function ops.about()
  local next_id, inferred = unpack(call('HMGET', META, 'next', 'facts'))
  return {size[ORDER], size[IDS] or 0, next_id or '', inferred or '{}'}
end

-- Returns how many more writes it will take to tidy the journal away.
function ops.clear()
  local ring = call('HGET', META, 'journal') or 0
  permit('HDEL', META)
  changed = call('UNLINK', unpack(KEYS, 2)) > 0
  for key in pairs(size) do size[key] = 0 end
  call('HDEL', META, 'wear', 'decay')
  return math.ceil(ring / TIDIED_A_CALL)
end

-- Store the options that first writes infer, if they only add to those held. Returns what stands.
function ops.decide(inferred)
  local held = call('HGET', META, 'facts')
  if not includes(inferred, held) then return held end
  note('facts', inferred)
  return inferred
end

function ops.nothing()
  return 0
end
