//go:build !amd64

package kernel

func levels() []*level { return []*level{&plain} }
