-- Requests for wrk. Arguments: the workload, a tag that is new for each run, and maybe a token.
-- Each thread talks to one of the ports in PORTS.

local threads = {}
function setup(thread)
  local ports = {}
  for port in os.getenv("PORTS"):gmatch("%d+") do ports[#ports + 1] = port end
  thread.addr = wrk.lookup("127.0.0.1", ports[#threads % #ports + 1])[1]
  thread:set("number", #threads)
  threads[#threads + 1] = thread
end

local random, format = math.random, string.format
local headers, tag, count = "", "", 0
local HOT, COLD, BULK = 1000, 1000000, 128

local function get(path) return "GET " .. path .. " HTTP/1.1\r\n" .. headers .. "\r\n" end

local function post(path, body)
  return "POST " .. path .. " HTTP/1.1\r\n" .. headers
    .. "Content-Type: application/json\r\nContent-Length: " .. #body .. "\r\n\r\n" .. body
end

local function array(item)
  local items = {}
  for index = 1, BULK do items[index] = item() end
  return "[" .. table.concat(items, ",") .. "]"
end

local function fresh() return format("%08x%08x", random(0, 2 ^ 31 - 1), random(0, 2 ^ 31 - 1)) end
local function hot() return format("hot%013d", random(0, HOT - 1)) end
local function cold()
  -- The threads share out one permutation, which each run enters at another place.
  count = count + 1
  return format("cold%012d", (tonumber(tag) + 3 * count + number) * 7919 % COLD)
end

local function opinion(claim, source, more)
  return format('{"source":"agent%d","claim":"%s","belief":0.%03d%s}',
    source or random(0, HOT - 1), claim, random(0, 999), more or "")
end

local function keyed()
  count = count + 1
  return opinion(fresh(), nil, format(',"key":"%s-%d-%d"', tag, number, count))
end

local function read()
  local choice = random(4)
  if choice == 1 then return get("/v1/claims/" .. hot()) end
  if choice == 2 then return get("/v1/trust/agent" .. random(0, HOT - 1)) end
  if choice == 3 then return get("/v1/cases/incident/" .. hot()) end
  return get("/v1/agents/waiter/knows/" .. hot())
end

-- A step of one of 100 runs: a call that is new, with a result of some 200 bytes.
local function step(run)
  return format('{"source":"agent%d","run":"%s-%d","tool":"read_file","args":{"path":"src/%s.py"},'
    .. '"result":"2027-01-31T09:30:00Z read 4 lines: import os; import sys; def main(): return'
    .. ' os.environ.get(sys.argv[1], None) or load_settings(%s); main() # end of the file"}',
    run % 10, tag, run, fresh(), fresh())
end

local function steps(size)
  local run, items = random(100), {}
  for index = 1, size do items[index] = step(run) end
  return post("/v1/entries", "[" .. table.concat(items, ",") .. "]")
end

local workloads = {
  gerede_step = function() return steps(1) end,
  gerede_steps = function() return steps(10) end,
  gerede_write = function() return post("/v1/opinions", opinion(fresh())) end,
  gerede_copies = function() return post("/v1/opinions?copies=2", opinion(fresh())) end,
  gerede_hot = read,
  gerede_cold = function() return get("/v1/claims/" .. cold()) end,
  gerede_bulk = function()
    return post("/v1/opinions", array(function() return opinion(fresh()) end))
  end,
  gerede_keyed = function() return post("/v1/opinions", array(keyed)) end,
  gerede_mixed = function()
    local choice, name = random(100), random(0, HOT - 1)
    if choice <= 90 then return read() end
    if choice <= 99 then
      local source = (name + 97 * random(0, 4)) % HOT
      return post("/v1/opinions", opinion(format("hot%013d", name), source))
    end
    return post("/v1/outcomes",
      format('{"source":"judge","agent":"agent%d","score":%d}', name, random(0, 1)))
  end,
  couchdb_write = function() return post("/bench", opinion(fresh())) end,
}

failures = 0
function init(arguments)
  tag = arguments[2]
  math.randomseed(tonumber(tag) * 3 + number)
  headers = "Host: 127.0.0.1\r\n"
  if arguments[3] then headers = headers .. "Authorization: Bearer " .. arguments[3] .. "\r\n" end
  workload = workloads[arguments[1]]
  -- wrk counts every 2xx as a success, but a 202 has too few copies.
  if arguments[1] == "gerede_copies" then
    response = function(status) if status ~= 201 then failures = failures + 1 end end
  end
end

function request() return workload() end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  for _, thread in ipairs(threads) do failed = failed + thread:get("failures") end
  io.write(format('\n{"requests":%d,"seconds":%f,"failed":%d,"p99_ms":%f}\n',
    summary.requests, summary.duration / 1e6, failed, latency:percentile(99) / 1000))
end
