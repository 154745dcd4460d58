/* The firmware loads a raw image here, and enters it at EL2. */
OUTPUT_FORMAT(binary)

MEMORY
{
  image : ORIGIN = 0x80000, LENGTH = 64M
}
