-- For wrk: polls of random ids. They are made beforehand, so that wrk is not the slow side.
-- Arguments: the number of tasks, the number of tenants, the Accept header, and a seed.
local requests, at = {}, 0

function init(arguments)
  local tasks, tenants = tonumber(arguments[1]), tonumber(arguments[2])
  math.randomseed(tonumber(arguments[4]))
  for i = 1, math.max(tasks * tenants * 5, 10000) do
    local prefix = tenants > 1 and "/t/" .. math.random(tenants) or ""
    requests[i] = "GET " .. prefix .. "/api/v3/tasks/t" .. math.random(tasks) ..
      "/download-status HTTP/1.1\r\nHost: localhost\r\nAccept: " .. arguments[3] .. "\r\n\r\n"
  end
end

function request()
  at = at % #requests + 1
  return requests[at]
end

function done(summary, latency)
  local e = summary.errors
  print(summary.requests, summary.duration / 1e6, e.connect + e.read + e.write + e.status + e.timeout,
    latency.max / 1000)
end
