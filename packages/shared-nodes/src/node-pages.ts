/** A Node is about 10 kB. With pages of 100, the first list of a large host left each process some 12 MiB larger. */
export const HOST_NODE_PAGE_SIZE = 20;
