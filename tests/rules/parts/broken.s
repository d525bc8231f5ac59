s_nop 0
v_mov_b32 v2, ${"nothing"}, 1
