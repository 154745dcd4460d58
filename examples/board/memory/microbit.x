MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = 256K
  RAM   : ORIGIN = 0x20000000, LENGTH = 16K
}

ASSERT(_stack_start - _stack_end >= 768, "the statics leave interrupt handlers too little stack");
