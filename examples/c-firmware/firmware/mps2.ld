ENTRY(reset)

SECTIONS
{
  .text 0x00000000 : { KEEP(*(.vectors)) *(.text* .rodata*) }
  .ARM.exidx : { *(.ARM.exidx*) }
  .data 0x20000000 : { *(.data*) }
  .bss : { *(.bss* COMMON) end = .; }
  stack_top = 0x20400000;
}
