-- For wrk: posts the JSON lines of a file in turn. With `unique`, every request has its own
-- subject id and Idempotency-Key.
local bodies, unique, sent = {}, false, 0

function init(arguments)
  for line in io.lines(arguments[1]) do bodies[#bodies + 1] = line end
  unique = arguments[2] == 'unique'
  wrk.headers['Content-Type'] = 'application/json'
end

function request()
  sent = sent + 1
  local body = bodies[sent % #bodies + 1]
  if unique then
    local id = os.time() .. '-' .. sent
    wrk.headers['Idempotency-Key'] = id
    body = '{"subject_id":"' .. id .. '",' .. body:sub(2)
  end
  return wrk.format('POST', nil, nil, body)
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format('\nRESULT %d %f %f %f %d\n', summary.requests, summary.duration / 1e6,
    latency:percentile(50) / 1e6, latency:percentile(99) / 1e6,
    errors.status + errors.connect + errors.read + errors.write + errors.timeout))
end
