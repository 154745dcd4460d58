@ The exception handlers. `handlers` in cortex_m.rs fills in the names between braces.

@ On entry the processor has pushed r0 to r3, r12, lr, pc and xPSR, and lr holds EXC_RETURN.
@
@ On one core this masks nothing. A handler that changes the chosen thread meanwhile also pends
@ PendSV again, which then runs before the thread that was loaded here can.
handler PendSV
.if {in_rust}
    push    {{r0, lr}}
    bl      {current}
    pop     {{r1, r2}}
    mov     lr, r2
    mov     r1, r0
.else
    ldr     r3, ={shared}
    ldm     r3, {{r1, r2}}              @ The current thread, and the chosen one.
.endif

    @ Save the registers of the thread in r1.
    mrs     r0, psp
.if {baseline}
    stm     r1!, {{r0, r4-r7}}
    mov     r3, r8
    mov     r4, r9
    mov     r5, r10
    mov     r6, r11
    mov     r7, lr
    stm     r1!, {{r3-r7}}
.else
    stm     r1, {{r0, r4-r11, lr}}
.endif
.if {fpu}
    @ Only a thread that has used the FPU pays for it. This also makes the processor fill the room
    @ that it left on the stack for s0 to s15.
    .fpu    fpv4-sp-d16
    tst     lr, #0x10
    itt     eq
    addeq   r1, #{s16}
    vstmeq  r1, {{s16-s31}}
.endif

    @ Make the thread in r2 the current one, and move the guard to its stack.
.if {in_rust}
    bl      {switch}
    mov     r2, r0
.endif
.if {mpu}
    ldr     r0, [r2, #{guard}]
    cbz     r0, 3f
    mov     r1, #0xe000e000
    str     r0, [r1, #0xd9c]            @ MPU_RBAR. The exception's return stands for the ISB.
    dsb
.elseif {psplim}
    ldr     r0, [r2, #{guard}]
    msr     psplim, r0
.endif
.if {in_rust} == 0
    str     r2, [r3]
.endif

    @ Load its registers.
2:
.if {baseline}
    adds    r2, #20
    ldm     r2!, {{r3-r7}}
    mov     r8, r3
    mov     r9, r4
    mov     r10, r5
    mov     r11, r6
    mov     lr, r7
    subs    r2, #40
    ldm     r2!, {{r0, r4-r7}}
.else
    ldm     r2, {{r0, r4-r11, lr}}
.endif
.if {fpu}
    tst     lr, #0x10
    itt     eq
    addeq   r2, #{s16}
    vldmeq  r2, {{s16-s31}}
.endif
    msr     psp, r0
    bx      lr

.if {mpu}
    @ This chip has no MPU, so Rust checks the old thread's stack.
3:
.if {in_rust} == 0
    bl      {switch}
    mov     r2, r0
.endif
    b       2b

handler MemoryManagement
    b.w     {on_fault}
.elseif {psplim}
handler UsageFault
    b.w     {on_fault}
.endif

handler SysTick
    push    {{r0, lr}}
    bl      {on_alarm}
    pop     {{r0, pc}}
    .ltorg
