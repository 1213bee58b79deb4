package exec

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/quench/quench/registry"
	"github.com/quench/quench/stages/internal/npyfile"
	"github.com/quench/quench/stages/internal/plaincsv"
)

const maxOutputSize = 16 << 30

var extensions = map[string]string{"table": ".csv", "array": ".npy", "couplings": ".npy", "figure": ".pdf"}

// description is the file that QUENCH_TASK names.
type description struct {
	Params      json.RawMessage       `json:"params"`
	Coordinates map[string]coordinate `json:"coordinates"`
	Seed        uint64                `json:"seed"`
	Threads     int                   `json:"threads"`
	Inputs      map[string]inputPaths `json:"inputs"`
	Outputs     map[string]string     `json:"outputs"`
	Checkpoint  string                `json:"checkpoint"`
}

type coordinate registry.Value

func (c coordinate) MarshalJSON() ([]byte, error) {
	if c.Kind == registry.TextKind {
		return json.Marshal(c.Text)
	}
	// JSON has no infinity, and parsers round this to it.
	return []byte(strings.Replace(registry.Value(c).String(), "inf", "1e999", 1)), nil
}

type inputPaths struct {
	paths []string
	list  bool
}

func (in inputPaths) MarshalJSON() ([]byte, error) {
	if in.list || len(in.paths) != 1 {
		return json.Marshal(in.paths)
	}
	return json.Marshal(in.paths[0])
}

// describe writes the inputs and the task's file.
func (s scratch) describe(task *registry.Task, p commandParams) (d description, err error) {
	seed := task.Seed()
	d = description{
		Params: json.RawMessage(p.Params), Coordinates: map[string]coordinate{},
		// 53 bits survive languages that read every number as a float.
		Seed: binary.LittleEndian.Uint64(seed[:]) >> 11, Threads: task.ReserveCores(),
		Inputs: map[string]inputPaths{}, Outputs: map[string]string{},
	}
	for _, c := range task.Coordinates() {
		d.Coordinates[c.Axis] = coordinate(c.Value)
	}
	if d.Checkpoint, err = s.checkpoint(task); err != nil {
		return d, err
	}
	// Each name has a numbered folder: t and T are one file on some systems.
	for i, name := range slices.Sorted(maps.Keys(p.Inputs)) {
		if d.Inputs[name], err = writeInput(task, filepath.Join(s.root, fmt.Sprint("input", i+1)), name, p.Inputs[name]); err != nil {
			return d, fmt.Errorf("%s: %w", name, err)
		}
	}
	for i, port := range p.Outputs() {
		folder := filepath.Join(s.root, fmt.Sprint("output", i+1))
		if err := os.Mkdir(folder, 0o700); err != nil {
			return d, err
		}
		d.Outputs[port.Name] = filepath.Join(folder, port.Name+extensions[port.Kind])
	}
	text, err := json.Marshal(d)
	if err != nil {
		return d, err
	}
	return d, os.WriteFile(s.taskFile(), text, 0o600)
}

func (s scratch) checkpoint(task *registry.Task) (string, error) {
	path, err := task.CheckpointPath()
	if errors.Is(err, errors.ErrUnsupported) {
		return filepath.Join(s.root, "checkpoint"), nil
	} else if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// writeInput has one file open at a time, however many it writes.
func writeInput(task *registry.Task, folder, name string, input registry.AnyInput) (inputPaths, error) {
	written := inputPaths{paths: make([]string, len(input.Items)), list: input.List}
	err := os.Mkdir(folder, 0o700)
	buffer := bufio.NewWriterSize(nil, 1<<16)
	for i := 0; i < len(input.Items) && err == nil; i++ {
		base := name
		if input.List {
			base = fmt.Sprintf("%s-%07d", name, i)
		}
		written.paths[i] = filepath.Join(folder, base+extensions[input.Items[i].Kind()])
		err = errors.Join(writeArtifact(written.paths[i], input.Items[i], buffer), task.Err())
	}
	return written, err
}

func writeArtifact(path string, artifact registry.Artifact, buffer *bufio.Writer) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffer.Reset(file)
	switch artifact := artifact.(type) {
	case *registry.Table:
		err = artifact.WriteCSV(buffer)
	case *registry.Figure:
		_, err = buffer.Write(artifact.PDF)
	default:
		err = artifact.Encode(buffer)
	}
	if err == nil {
		err = buffer.Flush()
	}
	return errors.Join(err, file.Close())
}

func readOutput(path, kind string) (registry.Artifact, error) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		if others, _ := os.ReadDir(filepath.Dir(path)); len(others) > 0 {
			return nil, fmt.Errorf("the program wrote %s instead of %s: use the path exactly as given", others[0].Name(), filepath.Base(path))
		}
		return nil, errors.New(`the program did not write it: its path is under "outputs" in the file that QUENCH_TASK names`)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > maxOutputSize:
		return nil, fmt.Errorf("it is past the limit of %d GiB", maxOutputSize>>30)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	switch kind {
	case "table":
		return plaincsv.Read(data)
	case "array":
		return npyfile.Read(data)
	case "couplings":
		return readCouplings(data)
	}
	return &registry.File{Data: data}, nil
}

func readCouplings(data []byte) (*registry.Couplings, error) {
	matrix, err := npyfile.Read(data)
	if err != nil {
		return nil, err
	}
	if matrix.Rows != matrix.Cols || matrix.Rows == 0 {
		return nil, fmt.Errorf("couplings must be a square matrix, and this is %d x %d", matrix.Rows, matrix.Cols)
	}
	largest := floats.Norm(matrix.Data, math.Inf(1))
	if math.IsInf(largest, 0) {
		return nil, errors.New("couplings must be finite")
	}
	couplings := registry.NewCouplings(matrix.Rows)
	for i := range matrix.Rows {
		for j, lower := range matrix.Row(i)[:i+1] {
			// A product such as O D O^T is symmetric only to the rounding of float32.
			if upper := matrix.Row(j)[i]; math.Abs(upper-lower) > 1e-6*largest {
				return nil, fmt.Errorf("couplings must be symmetric, but row %d, column %d is %g and its mirror is %g", i+1, j+1, lower, upper)
			}
		}
		copy(couplings.LowerRow(i), matrix.Row(i))
	}
	return couplings, nil
}
