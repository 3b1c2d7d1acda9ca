-- All that a script can reach. It has no io, os, debug, require, load or getfenv, and what it has
-- is read-only, so that no script changes the next.
--
-- `host` holds Python's functions (see Interpreter._guarded). Returns compile, run and classify.

local host, null, make_cjson, make_cmsgpack = ...
local INSTRUCTIONS_A_CHECK = 200000
local READ_ONLY = 'Attempt to modify a readonly table'

local stopping = false -- Python has failed, or has been interrupted: no pcall may go on.

local function results(done, ...)
  if done then return ... end
  if done == nil then stopping = true end
  error(... or 'the script was stopped', 0)
end

local function from_host(name)
  local call = host[name]
  return function(...) return results(call(...)) end
end

local go_on, call, is_command = from_host('go_on'), from_host('call'), from_host('is_command')
local set_resp, sha1 = from_host('set_resp'), from_host('sha1')
local pack, operate = from_host('pack'), from_host('bit')

local function reply_maker(field)
  return function(text)
    if type(text) ~= 'string' then return {err = 'ERR wrong number or type of arguments'} end
    if field == 'err' then
      text = text:gsub('^%-', '')
      if not text:find(' ') then text = 'ERR ' .. text end
    end
    return {[field] = text}
  end
end

local redis = {
  call = function(...)
    local reply, failed = call(...)
    if failed then error(reply) end
    return reply
  end,
  pcall = function(...) return (call(...)) end,
  error_reply = reply_maker('err'),
  status_reply = reply_maker('ok'),
  sha1hex = function(text) return sha1(tostring(text or '')) end,
  setresp = function(version)
    if version ~= 2 and version ~= 3 then error({err = 'ERR RESP version must be 2 or 3.'}) end
    set_resp(version)
  end,
  acl_check_cmd = function(name) -- There is one user, who may run anything.
    if is_command(tostring(name)) then return true end
    error({err = 'ERR Invalid command passed to redis.acl_check_cmd()'})
  end,
  -- A store has no log and no replicas.
  log = function() end,
  set_repl = function() end,
  replicate_commands = function() return true end,
  LOG_DEBUG = 0, LOG_VERBOSE = 1, LOG_NOTICE = 2, LOG_WARNING = 3,
  REPL_NONE = 0, REPL_AOF = 1, REPL_SLAVE = 2, REPL_REPLICA = 2, REPL_ALL = 3,
  REDIS_VERSION = '8.8.0', REDIS_VERSION_NUM = 0x080800,
}

local struct = {unpack = from_host('unpack')}

function struct.pack(...)
  local values, count = {...}, select('#', ...)
  for at = 2, count do -- Python would be given a negative zero as the integer 0.
    if values[at] == 0 and 1 / values[at] < 0 then values[at] = '-0' end
  end
  return pack(unpack(values, 1, count))
end

function struct.size(format)
  if format:find('s') or format:find('c0') then error('the format has no fixed size', 2) end
  return select(-1, struct.unpack(format, string.rep('\0', 65536))) - 1
end

local bit = {}
for name in ('tobit tohex bnot band bor bxor lshift rshift arshift rol ror bswap'):gmatch('%S+') do
  bit[name] = function(...) return operate(name, ...) end
end

local protected = {}

local function read_only(contents)
  local view = setmetatable({}, {
    __index = contents,
    __newindex = function() error(READ_ONLY, 2) end,
    __metatable = false,
  })
  protected[view] = true
  return view
end

-- What pcall returns. As in Redis, a command's error becomes its text. So does an exception of
-- lupa's own, which would be a Python object.
local function caught(done, ...)
  if stopping then error('the script was stopped', 0) end
  if done then return done, ... end
  local fault = ...
  if type(fault) == 'table' then return false, rawget(fault, 'err') or fault end
  return false, type(fault) == 'userdata' and tostring(fault) or fault
end

string.dump = nil
getmetatable('').__metatable = false

local globals = {
  redis = read_only(redis),
  struct = read_only(struct),
  bit = read_only(bit),
  cjson = read_only(make_cjson(from_host('decode_json'), null)),
  cmsgpack = read_only(make_cmsgpack(struct)),
  math = read_only(math),
  string = read_only(string),
  table = read_only(table),
  pcall = function(...) return caught(pcall(...)) end,
  xpcall = function(work, handler)
    -- The handler runs afterwards, since within xpcall it could not be interrupted.
    local function handled(done, ...)
      if done then return done, ... end
      return false, handler((...))
    end
    return handled(caught(pcall(work)))
  end,
  rawset = function(target, key, value)
    if protected[target] then error(READ_ONLY, 2) end
    return rawset(target, key, value)
  end,
}
for name in ([[assert collectgarbage error getmetatable ipairs next pairs rawequal rawget select
    setmetatable tonumber tostring type unpack _VERSION]]):gmatch('%S+') do
  globals[name] = _G[name]
end
setmetatable(globals, {__index = function(_, name)
  error("Script attempted to access nonexistent global variable '" .. tostring(name) .. "'", 2)
end})
local environment = read_only(globals)
globals._G = environment

local function compile(code)
  if code:byte(1) == 27 then return nil, 'user_script:1: a script must be source, not bytecode' end
  local script, fault = loadstring(code, '@user_script')
  return script and setfenv(script, environment), fault
end

local line -- Of the script, where it failed; 0 if that was in a tail call, which leaves no frame.

local function explain(fault)
  for level = 2, 200 do
    local frame = debug.getinfo(level, 'Sl')
    if not frame then break end
    if frame.source == '@user_script' then
      line = frame.currentline
      break
    end
  end
  if type(fault) == 'table' and type(rawget(fault, 'err')) == 'string' then return fault.err end
  return 'ERR ' .. ((fault == nil or type(fault) == 'table') and 'unknown error' or tostring(fault))
end

-- Returns whether the script ended well; its result or its error; and the line of the error.
local function run(script, keys, arguments)
  globals.KEYS, globals.ARGV, stopping, line = keys, arguments, false, 0
  local done, result = xpcall(function()
    debug.sethook(function() go_on() end, '', INSTRUCTIONS_A_CHECK)
    return (script())
  end, explain)
  debug.sethook()
  globals.KEYS, globals.ARGV = nil, nil
  for view in pairs(protected) do -- table.insert bypasses __newindex.
    for key in pairs(view) do rawset(view, key, nil) end
  end
  if result == 'not enough memory' and not done then result = 'OOM the script ran out of memory' end
  return done, result, line
end

-- What kind of reply a table stands for, its contents, and how many items those are.
local function classify(value)
  for _, kind in ipairs({'err', 'ok'}) do
    if type(rawget(value, kind)) == 'string' then return kind, value[kind], 0 end
  end
  if type(rawget(value, 'double')) == 'number' then return 'double', value.double, 0 end
  for _, kind in ipairs({'map', 'set'}) do
    if type(rawget(value, kind)) == 'table' then
      local items = {}
      for name, item in pairs(value[kind]) do
        items[#items + 1] = name
        if kind == 'map' then items[#items + 1] = item end
      end
      return kind, items, #items
    end
  end
  local size = 0
  while rawget(value, size + 1) ~= nil do size = size + 1 end
  return 'array', value, size
end

return compile, run, classify
