! Writes records to a string with a format, and reads them back.
program internal_io
  implicit none
  character(80) :: line
  character(8) :: name
  integer :: records, record, number
  real(8) :: x, y, total = 0
  call get_command_argument(1, line)
  read (line, *) records
  do record = 1, records
    write (line, '(a8, i10, f14.4, es18.8)') 'atom', record, record * 0.37d0, 1d0 / record
    read (line, '(a8, i10, f14.4, es18.8)') name, number, x, y
    total = total + len_trim(name) + number + x + y
    write (line, *) record, x
    read (line, *) number, y
    total = total + y - number
  end do
  print '(a, es16.8)', 'result', total
end program
