#ifndef REAL_H
#define REAL_H
typedef REAL real;
#endif
