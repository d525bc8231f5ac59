; Every construct of the assembler's language. LLVM has to make the same bytes of it.
# A line of comment in the third style.
start:  s_nop 1 // a label may share its line
        s_nop /* inside */ 2
        /* over
           two lines */ s_nop 3
        S_MOV_B32 s0 s1

; Expressions
        .set base, 4
        .equ width, 2
        count = base * 3 + 1
        .long 1 + 2 & 4, 1 + 2 << 4, 7 - 2 - 1, 2 * (3 + 4), -7 / 2, -7 % 2, -8 >> 60, 1 ! 2, 6 ^ 3 | 8
        .long 1 == 1, 1 != 1, 1 <> 2, -1 < 0, 2 <= 1, 2 > 1, 2 >= 3, 2 && 3, 0 || 0, 1 || 0 && 0, !5, ~5, - - 5, +5
        .long 010, 0b101, 0XfF, 10ULL, 'a', ';', '\n', max(1, count, 3), or(1, 4), alignto(13, 8)
        v_add_f64 v[base:base + width - 1], s[base:base + 1], v[count:count + 1]
        v_mov_b32 v[count], -count
        s_mov_b64 [s2,s3], [exec_lo,exec_hi]
        base = base + 1
        s_mov_b32 s[base], base

; Constants
        v_add_f32 v0, 1e2, v1
        v_add_f32 v0, .5, v1
        v_add_f32 v0, -0x1.8p-3, v1
        v_add_f32 v0, -|1.5|, v1
        v_add_f32 v0, lit(2.0), v1
        v_add_f16 v0, 1.00048828125000001, v1
        v_fma_f32 v0, -abs(v1), neg(2.0), |-3|
        v_fmaak_f16 v0, v1, v2, 1.0
        v_fmamk_f32 v0, 7, 7, v2
        v_mul_f64 v[0:1], 0.15915494309189532, 2.5

; Forms and modifiers
        v_add_f32 v0, v1, s2
        v_cmp_lt_f32 v1, v2
        v_cndmask_b32 v0, v1, v2
        v_add_co_ci_u32 v0, v1, v2
        v_and_b32 v0, sext(v1), v2
        v_mov_b32 v0, v1 dst_sel:WORD_1
        v_mov_b32 v0, v1 quad_perm:[3,2,1,0] bound_ctrl:0
        v_mov_b32 v0, v1 dpp8:[7,6,5,4,3,2,1,0] fi:1
        v_pk_add_f16 v0, v1, v2 op_sel:[1,0] op_sel_hi:[0,1] neg_lo:[1,0] clamp
        v_mul_f32 v0, v1, v2 div:2
        s_load_dword s0, s[2:3]
        global_load_dword v0, v1, s[2:3] offset:-4 * width noglc slc
        tbuffer_load_format_x v0, off, s[4:7], 0 format:[BUF_NUM_FORMAT_FLOAT,BUF_DATA_FORMAT_32]
        tbuffer_load_format_x v0, off, s[4:7], format:22, s1
        ds_swizzle_b32 v0, v1 offset:swizzle(QUAD_PERM, 1, 0, 3, 2)
        ds_swizzle_b32 v0, v1 offset:swizzle(BITMASK_PERM, "01pip")
        ds_swizzle_b32 v0, v1 offset:swizzle(BROADCAST, 8, 5)
        ds_swizzle_b32 v0, v1 offset:swizzle(SWAP, 4)
        ds_swizzle_b32 v0, v1 offset:swizzle(REVERSE, 16)
        s_waitcnt vmcnt(17) & lgkmcnt(width), expcnt_sat(100)
        s_waitcnt 0
        s_waitcnt_depctr depctr_va_vdst(3) depctr_sa_sdst(0)
        s_setreg_imm32_b32 hwreg(HW_REG_MODE, 2, 2), 3
        s_getreg_b32 s0, hwreg(width - 1)
        s_version UC_VERSION_GFX10 | UC_VERSION_W32_BIT

; Labels
1:      s_cbranch_scc1 1f
        s_branch 1b
1:      s_branch 1b
        s_call_b64 s[4:5], .Lfar
        s_branch lds
lds:    s_nop 0
        s_getpc_b64 s[0:1]
.Lpc:   s_add_u32 s0, s0, (start - .Lpc) & 4294967295
        s_addc_u32 s1, s1, (start - .Lpc) >> 32
        s_mov_b32 s0, .Lfar - .Lpc
        s_mov_b32 s0, .Lfar + 4
        .long .Lfar - ., . - start, later
        later = 9

; Conditions
        .if count == 12
          not_an_instruction (
        .elseif count == 13
          .ifdef base
            s_nop 4
          .else
            .error "base is defined"
          .endif
        .else
          .if 1
            s_nop 5
          .endif
        .endif
        .ifndef missing
          s_nop 6
        .endif
        .ifgt base - 9
          s_nop 7
        .endif

; Repetition and macros
        i = 0
        .rept 3
          .rept i
            v_mov_b32 v[i], i * 100
          .endr
          i = i + 1
        .endr
        .irp register, v1, s2, 1.0
          v_mov_b32 v0, \register
        .endr
        .irpc digit, 135
          s_mov_b32 s\digit, 1\digit
        .endr
        .macro binary name:req, type=f32, operands:vararg
          v_\name\()_\type \operands
        .endm
        binary add, , v0, v1, v2
        binary max u32 v0, v1, v2
        .macro count_down n, step=1
          .if \n <= 0
            .exitm
          .endif
          .Lround\@: s_nop \n
          s_cbranch_scc0 .Lround\@
          count_down (\n - \step), step=\step
        .endm
        count_down 2 + 3 2
        .macro either a b
          .ifb \b
            s_nop \a
          .endif
          .ifc \a,\b
            s_nop 8
          .endif
        .endm
        either 9
        either x, x
        .purgem either

; Data
        .byte 1, -1, 255
        .short -2
        .quad 0x0123456789abcdef, -1
        .ascii "a;b\"\\\n\101\x42"
        .asciz "//"
        .p2align 2
        .float 1.5, -2
        .double 0.1
        .fill 2, 4, 0xbf800001
        .fill 1, 8, -1
        .zero 3
        .space 1, 7
        .p2align 5
        s_nop 10
        .balign 16, 0xff
.Lfar:  s_endpgm
        .p2alignl 6, 3214868480
        s_code_end
