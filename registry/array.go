package registry

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strings"
)

// Array is a matrix in row-major order, stored as .npy. Fields, means and
// spins have one row per chain.
type Array struct {
	Rows, Cols int
	Data       []float64
}

// NewArray returns an array of zeros.
func NewArray(rows, cols int) *Array {
	return &Array{Rows: rows, Cols: cols, Data: make([]float64, rows*cols)}
}

// Row returns row i, sharing its storage.
func (a *Array) Row(i int) []float64 { return a.Data[i*a.Cols : (i+1)*a.Cols] }

// Kind implements [Artifact].
func (*Array) Kind() string { return "array" }

// Size implements [Sizer].
func (a *Array) Size() Size { return Size{Bytes: 8 * int64(len(a.Data)), Rows: a.Rows, Cols: a.Cols} }

// Encode writes a float64 .npy file, and refuses a NaN.
func (a *Array) Encode(w io.Writer) error {
	if len(a.Data) != a.Rows*a.Cols {
		return fmt.Errorf("an array of %d x %d holds %d values", a.Rows, a.Cols, len(a.Data))
	}
	return writeNPY(w, a.Rows, a.Cols, a.Row)
}

// Decode implements [Artifact].
func (a *Array) Decode(r io.Reader) error {
	return readNPY(r, func(rows, cols int) { *a = *NewArray(rows, cols) }, a.Row)
}

// Couplings is a symmetric matrix. It is stored as a full .npy matrix, and
// held as its lower triangle, which halves the memory of large instances.
type Couplings struct {
	N int
	// Lower holds A_ij for j <= i at i(i+1)/2 + j.
	Lower []float64
}

// NewCouplings returns an n x n matrix of zeros.
func NewCouplings(n int) *Couplings { return &Couplings{N: n, Lower: make([]float64, n*(n+1)/2)} }

// LowerRow returns A_i0 to A_ii, sharing their storage.
func (c *Couplings) LowerRow(i int) []float64 { return c.Lower[i*(i+1)/2:][:i+1] }

// At returns A_ij.
func (c *Couplings) At(i, j int) float64 { return c.LowerRow(max(i, j))[min(i, j)] }

// Set sets A_ij and A_ji.
func (c *Couplings) Set(i, j int, value float64) { c.LowerRow(max(i, j))[min(i, j)] = value }

// Kind implements [Artifact].
func (*Couplings) Kind() string { return "couplings" }

// Size implements [Sizer].
func (c *Couplings) Size() Size { return Size{Bytes: 8 * int64(len(c.Lower)), Rows: c.N, Cols: c.N} }

// Encode writes the full matrix as a float64 .npy file, and refuses a NaN.
func (c *Couplings) Encode(w io.Writer) error {
	// Rows are mirrored in blocks, so that the triangle is read along its own rows.
	const height = 16
	block := NewArray(height, c.N)
	return writeNPY(w, c.N, c.N, func(i int) []float64 {
		if i%height == 0 {
			for j := i; j < c.N; j++ {
				for k, value := range c.LowerRow(j)[i:min(i+height, j+1)] {
					block.Data[k*c.N+j] = value
				}
			}
		}
		row := block.Row(i % height)
		copy(row, c.LowerRow(i))
		return row
	})
}

// Decode implements [Artifact].
func (c *Couplings) Decode(r io.Reader) error {
	return readNPY(r, func(rows, _ int) { *c = *NewCouplings(rows) }, c.LowerRow)
}

// npyHeader is numpy's own, which is 128 bytes for any shape.
func npyHeader(rows, cols int) string {
	layout := fmt.Sprintf("{'descr': '<f8', 'fortran_order': False, 'shape': (%d, %d), }", rows, cols)
	return fmt.Sprintf("\x93NUMPY\x01\x00\x76\x00%-117s\n", layout)
}

// writeNPY streams row by row, where a library would need the whole matrix.
func writeNPY(w io.Writer, rows, cols int, row func(int) []float64) error {
	if _, err := io.WriteString(w, npyHeader(rows, cols)); err != nil {
		return err
	}
	buffer := make([]byte, 8*cols)
	for i := range rows {
		for j, value := range row(i) {
			if math.IsNaN(value) {
				return fmt.Errorf("row %d, column %d is NaN", i+1, j+1)
			}
			binary.LittleEndian.PutUint64(buffer[8*j:], math.Float64bits(value))
		}
		if _, err := w.Write(buffer); err != nil {
			return err
		}
	}
	return nil
}

// readNPY reads what writeNPY wrote, keeping as much of each row as row(i) holds.
func readNPY(r io.Reader, allocate func(rows, cols int), row func(int) []float64) error {
	header := make([]byte, len(npyHeader(0, 0)))
	if _, err := io.ReadFull(r, header); err != nil {
		return err
	}
	var rows, cols int
	_, shape, _ := strings.Cut(string(header), "(")
	if _, err := fmt.Sscanf(shape, "%d, %d", &rows, &cols); err != nil || min(rows, cols) < 0 || string(header) != npyHeader(rows, cols) {
		return fmt.Errorf("not a float64 matrix in row-major order: %q", header)
	}
	allocate(rows, cols)
	buffer := make([]byte, 8*cols)
	for i := range rows {
		if _, err := io.ReadFull(r, buffer); err != nil {
			return err
		}
		values := row(i)
		for j := range values {
			values[j] = math.Float64frombits(binary.LittleEndian.Uint64(buffer[8*j:]))
		}
	}
	return nil
}
