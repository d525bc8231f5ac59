if exists('b:current_syntax')
  finish
endif

" A word is a keyword only in its position, so these are matches and not `syntax keyword`.
syntax match gtestClause /\v<(for|in|if|else|where|within|or|ulp|percent|mask|exact|unordered|binding|set|index|format|level|dynamic|entry|version|flags|validator|optimize|from|onward|queued|off|at)>[([]@!/
syntax match gtestBuiltIn /\v<(lane|lanes|tid|group|groups|threads|wave|driver|rdna|true|false|poison|inf|nan|pi|any)>/
syntax match gtestFunction /\v<\h\w*\(@=/
syntax match gtestType /\v<(u8|u16|u32|u64|i8|i16|i32|i64|f16|f32|f64|bf16|f8e4m3|f8e5m2)>/
syntax match gtestRegister /\v<([vs]\d+>|[vs]\[@=|m0>|scc>|(exec|vcc)(_lo|_hi)?>)/
syntax match gtestNumber /\v<(0[xX][0-9a-fA-F_]+(\.\x+)?([pP][-+]?\d+)?|0[bB][01_]+|\d[0-9_]*(\.\d+)?([eE][-+]?\d+)?)>/
syntax match gtestStatement /\v^\s*\zs(test|for|omit|let|use|require|skip|xfail|allow|seed|wave|threads|groups|subgroups|lds|scratch|buffer|image|target|sampler|bind|unbind|push|spec|shader|robustness|dispatch|draw|finish|expect|assert|snapshot|repeat|end)>(\s*[=[.])@!/
syntax region gtestString start=/"/ skip=/\\./ end=/"/ oneline
syntax match gtestComment /#.*/ contains=@Spell
syntax cluster gtestFormula contains=gtestClause,gtestBuiltIn,gtestFunction,gtestType,gtestRegister,gtestNumber,gtestString

syntax region gtestInterpolation matchgroup=Special start=/${/ end=/}/ contained oneline contains=@gtestFormula
syntax match gtestDirective /\v^\s*\zs([.#]\w+|[0-9A-Za-z_.$]+:)/ contained
syntax match gtestInstruction /\v<(([sv]|ds|t?buffer|flat|global|scratch)_\w+|Op\u\w*)/ contained
syntax match gtestAssemblyComment /;.*/ contained
syntax match gtestSlashComment "//.*" contained
syntax cluster gtestShaderText contains=gtestInterpolation,gtestDirective,gtestSlashComment,gtestNumber
syntax region gtestShader matchgroup=gtestStatement start=/\v^\s*shader\s+\w+>([^#]*<from>)@!/ end=/\v^\s*end\ze\s*(#.*)?$/ contains=@gtestShaderText
syntax region gtestAssembly matchgroup=gtestStatement start=/\v^\s*shader\s+(rdna[0-9]|gfx[0-9]+|spirv)>([^#]*<from>)@!/ end=/\v^\s*end\ze\s*(#.*)?$/
      \ contains=@gtestShaderText,gtestInstruction,gtestRegister,gtestAssemblyComment
syntax sync fromstart

highlight default link gtestStatement Statement
highlight default link gtestClause Keyword
highlight default link gtestBuiltIn Constant
highlight default link gtestFunction Function
highlight default link gtestType Type
highlight default link gtestRegister Identifier
highlight default link gtestNumber Number
highlight default link gtestString String
highlight default link gtestComment Comment
highlight default link gtestAssemblyComment Comment
highlight default link gtestSlashComment Comment
highlight default link gtestDirective PreProc
highlight default link gtestInstruction Function

let b:current_syntax = 'gtest'
