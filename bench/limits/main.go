// Limits prints what one core can do at best: its rate of float32 multiply-adds
// in registers, and of reading memory. It prints nothing without AVX2.
package main

func main() { measure() }
