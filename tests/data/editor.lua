-- Drives `gtest lsp` through Neovim's own client, and writes what it saw to seen.json.
local seen = {}

local function session()
  local client = vim.lsp.start_client({ name = "gtest", cmd = { vim.env.GTEST, "lsp" }, root_dir = vim.fn.getcwd() })
  vim.lsp.buf_attach_client(0, client)

  local function errors_when(ready)
    assert(vim.wait(60000, function() return ready(#vim.diagnostic.get(0)) end, 10), "the errors did not change")
    return vim.tbl_map(function(own) return { own.lnum, own.col, own.message } end, vim.diagnostic.get(0))
  end

  -- Moves to the `|` in a piece of the text.
  local function move_to(piece)
    vim.fn.cursor(1, 1)
    assert(vim.fn.search("\\V" .. piece:gsub("|", "\\zs"), "c") > 0, piece)
  end

  local function ask(method, piece)
    move_to(piece)
    return vim.lsp.buf_request_sync(0, "textDocument/" .. method, vim.lsp.util.make_position_params(), 60000)[client].result
  end

  seen.errors = errors_when(function(count) return count > 0 end)
  vim.cmd("%s/v_mvo_b32/v_mov_b32/")
  seen.mended = #errors_when(function(count) return count == 0 end)

  local asked = vim.fn.json_decode(vim.fn.readfile("asked.json"))
  seen.hover = vim.tbl_map(function(piece) return ask("hover", piece).contents.value end, asked.hover)
  seen.definition = vim.tbl_map(function(piece)
    local place = ask("definition", piece)
    return { vim.fn.fnamemodify(vim.uri_to_fname(place.uri), ":t"), place.range.start.line, place.range.start.character }
  end, asked.definition)
  seen.completion = vim.tbl_map(function(piece)
    return vim.tbl_map(function(item) return item.label end, ask("completion", piece))
  end, asked.completion)
  seen.syntax = vim.tbl_map(function(piece)
    move_to(piece)
    return vim.fn.synIDattr(vim.fn.synID(vim.fn.line("."), vim.fn.col("."), true), "name")
  end, asked.syntax)
end

local ok, problem = pcall(session)
seen.problem = not ok and problem or nil
vim.fn.writefile({ vim.fn.json_encode(seen) }, "seen.json")
vim.cmd("qall!")
