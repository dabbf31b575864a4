package attach

import "io"

// A source is the client's stdin.
type source interface {
	// read returns the next bytes. If exact is set, the job has read all of the earlier ones, and
	// these should stay where they are, if they can, until the next call.
	read(p []byte, exact bool) (int, error)
	// settle ends the reading, and leaves all but the first n bytes for the next reader, if it can.
	settle(n uint64)
}

func newSource(r io.Reader, stdout io.Writer) source {
	if s := fileSource(r, stdout); s != nil {
		return s
	}
	return plainSource{r}
}

// plainSource can give nothing back, and cannot end a read that is under way.
type plainSource struct{ from io.Reader }

func (s plainSource) read(p []byte, _ bool) (int, error) {
	if s.from == nil {
		return 0, io.EOF
	}
	return s.from.Read(p)
}

func (plainSource) settle(uint64) {}
