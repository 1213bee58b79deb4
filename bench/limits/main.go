// Limits prints what one core can do: its rate of float32 multiply-adds
// in registers, and of reading memory. It needs Linux and AVX2, or prints nothing.
package main

func main() { measure() }
