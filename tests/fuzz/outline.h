/* HDF5 and MATLAB files described in text, so that damage reaches our readers and not the
 * libraries. Each line is a variable, a dataset or an attribute, with blanks between its words:
 *
 *   PATH[:ATTRIBUTE] TYPE SHAPE VALUE...
 *
 * TYPE is u1, i2, u2, i4, i8, f4, f8 or text, or else the members of a record, as "Row,Col". SHAPE
 * is as "3x2", or "-" for a scalar. The values repeat to fill it. A large dataset is only declared.
 */
#pragma once

/* Lines that make no sense are left out. */
void outline_write(const char *text, const char *path);
