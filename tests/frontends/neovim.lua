-- Edits app.py through `lspctl lsp` without saving, and prints the results that Neovim receives.
local lspctl = arg[1]
local function print_line(text)
  io.stdout:write(text .. "\n")
end
local function wait_until(description, condition)
  assert(vim.wait(300000, condition, 10), "timed out waiting for " .. description)
end
local function print_diagnostics(count)
  wait_until("diagnostics", function()
    return #vim.diagnostic.get(0) == count
  end)
  for _, diagnostic in ipairs(vim.diagnostic.get(0)) do
    print_line(("diagnostic %d:%d %s"):format(diagnostic.lnum + 1, diagnostic.col + 1, diagnostic.message))
  end
end

vim.cmd("filetype on")
vim.lsp.config("lspd", { cmd = { lspctl, "lsp" }, root_markers = { ".git" } })
vim.lsp.enable("lspd")
vim.cmd.edit("app.py")
wait_until("the client to attach", function()
  return #vim.lsp.get_clients({ bufnr = 0 }) == 1
end)
local client = vim.lsp.get_clients()[1]
local function request_at(method, line, column)
  vim.api.nvim_win_set_cursor(0, { line, column })
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  return assert(client:request_sync(method, params, 300000, 0)).result
end

vim.api.nvim_buf_set_lines(0, -1, -1, false, { 'print("😀", Square().sid, area)' })
print_diagnostics(1)

local location = vim.lsp.util.locations_to_items(request_at("textDocument/definition", 11, 29), client.offset_encoding)[1]
print_line(("definition %s:%d:%d"):format(vim.fs.basename(location.filename), location.lnum, location.col))

for _, item in ipairs(request_at("textDocument/completion", 11, 26).items) do
  if item.label:sub(1, 3) == "sid" then
    print_line("completion " .. item.label)
  end
end

print_line("the disk: " .. vim.trim(vim.system({ lspctl, "check", "app.py" }):wait().stdout))

vim.api.nvim_buf_set_lines(0, -2, -1, false, { "# Still unsaved." })
print_diagnostics(0)
vim.system({ "sed", "-i", "s/def area(shape: Shape)/def area(shape: Shape, unit: str)/", "shapes.py" }):wait()
print_diagnostics(1)

client:stop()
wait_until("the client to stop", function()
  return #vim.lsp.get_clients() == 0
end)
